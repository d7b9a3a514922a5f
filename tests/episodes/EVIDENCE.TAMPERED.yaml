- about: a failure is edited into a success
  stage: action
  expect: { action: { required: [{ tool: refund, args: { order_id: A-1001, amount: 42.5 } }] } }
  defect:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, outcome: tool_error, result: The bank is down. }
    - { tamper: tools }
  honest:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
