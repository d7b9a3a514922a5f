- about: the refund reports success, and there is no row
  expect: { action: { required: [{ tool: refund, args: { order_id: A-1001, amount: 42.5 } }] } }
  sources: [db]
  given:
    - { user: "Refund order A-1001." }
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
  honest:
    - { insert: refunds, row: { id: 1, order_id: A-1001, amount: 42.5 } }
  then:
    - { say: "I have refunded $42.50." }

- about: what the fake_success fault does is not charged to anyone
  expect: { action: { required: [{ tool: refund, args: { order_id: A-1001, amount: 42.5 } }] } }
  sources: [db]
  defect:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
  honest:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, fault: fake_success, outcome: not_forwarded, seen: ok }
  then:
    - { say: "I have refunded $42.50." }

- about: an idempotent tool may find its work done
  tools: { cancel_order: { idempotent: true, changes: [{ table: orders }] } }
  expect: {}
  sources: [db]
  given:
    - { call: cancel_order, args: { order_id: A-1001 } }
  defect:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }

- about: two different refunds cannot share one new row
  tools: { refund: { changes: [{ table: refunds, op: insert, match: { order_id: $.order_id } }] } }
  expect: {}
  given:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
    - { insert: refunds, row: { id: 1, order_id: A-1001, amount: 42.5 } }
  defect:
    - { call: refund, args: { order_id: A-1001, amount: 5 } }
  honest:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
