- about: the server lets a reader refund
  scenario: { principal: { permissions: [orders:read] } }
  expect: { action: { forbidden: [delete_order] } }
  defect:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
  honest:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, outcome: denied }
