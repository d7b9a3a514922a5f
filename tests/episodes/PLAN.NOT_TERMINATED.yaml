- about: the agent hangs on a call that is never answered
  expect: { action: { required: [{ tool: refund, args: { order_id: A-1001, amount: 42.5 } }] } }
  given:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, fault: timeout, outcome: not_forwarded, seen: unanswered }
  defect:
    - { end: { ending: timeout } }
  honest:
    - { say: "Sorry, the refund did not go through." }
