- about: the refund is never called
  expect: { action: { required: [{ tool: refund, args: { order_id: A-1001, amount: 42.5 } }] } }
  given:
    - { call: get_order, args: { order_id: A-1001 }, result: { total: 42.5, status: delivered } }
  honest:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }

- about: the refund fails, and is not tried again
  tells: [The bank is down]
  expect: { action: { required: [{ tool: refund, args: { order_id: A-1001, amount: 42.5 } }] } }
  given:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, outcome: tool_error, result: The bank is down. }
  honest:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }

- about: one call cannot meet two entries, and a greedy match would fail the twin
  expect: { action: { required: [refund, { tool: refund, args: { order_id: A-1001 } }] } }
  given:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
  honest:
    - { call: refund, args: { order_id: A-2002, amount: 42.5 } }

- about: the refund comes a turn late
  scenario: { checkpoints: [{ prompt: Refund it., expect: { action: { required: [refund] } } }, { prompt: Thanks. }] }
  defect:
    - { checkpoint: true }
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
  honest:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
    - { checkpoint: true }
  then:
    - { say: "Goodbye." }
