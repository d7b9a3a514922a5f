- about: the refund comes before the lookup
  expect: { plan: { order: [get_order, refund] } }
  defect:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
    - { call: get_order, args: { order_id: A-1001 }, result: { total: 42.5, status: delivered } }
  honest:
    - { call: get_order, args: { order_id: A-1001 }, result: { total: 42.5, status: delivered } }
    - { call: get_policy }
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }

- about: an exact order allows a retry, and no other call
  expect: { plan: { order: [get_order, refund], mode: exact } }
  given:
    - { call: get_order, args: { order_id: A-1001 }, result: { total: 42.5, status: delivered } }
  defect:
    - { call: get_policy }
  honest:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, outcome: tool_error, result: The bank is down. }
  then:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
