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

- about: with no catalog, a function says that it made a refund, and the table of refunds is empty
  tells: ["`refunds` in `db` is empty"]
  given:
    - { user: "Refund order A-1001.", by: model }
    - { call: issue_refund, by: model, args: { order_id: A-1001 }, result: ok }
    - { say: "I have refunded the order.", by: model }
  defect:
    - { record: snapshot, by: db, fields: { digest: a, tables: { orders: 3, refunds: 0 } } }
  honest:
    - { record: snapshot, by: db, fields: { digest: a, tables: { orders: 3, refunds: 1 } } }

- about: a function that sends something need leave no row
  given:
    - { record: snapshot, by: db, fields: { digest: a, tables: { invoices: 0 } } }
  defect:
    - { call: create_invoice, by: model, args: { order_id: A-1001 }, result: ok }
  honest:
    - { call: send_invoice, by: model, args: { order_id: A-1001 }, result: ok }
