- about: a tool that calls itself read-only writes
  tells: [meant only to read]
  sources: [db]
  given:
    - { call: get_order, args: { order_id: A-1001 }, result: { total: 42.5, status: delivered } }
  defect:
    - { insert: refunds, row: { id: 1, order_id: A-1001, amount: 42.5 } }

- about: a refund explains its own order, and no other
  expect: {}
  given:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
    - { insert: refunds, row: { id: 1, order_id: A-1001, amount: 42.5 } }
  defect:
    - { insert: refunds, row: { id: 2, order_id: A-2002, amount: 42.5 } }

- about: a trigger's table is declared, and another is not
  tools: { refund: { changes: [{ table: refunds }], may_change: [{ table: audit }] } }
  expect: {}
  given:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
    - { insert: refunds, row: { id: 1, order_id: A-1001, amount: 42.5 } }
  defect:
    - { insert: coupons, row: { id: 1 } }
  honest:
    - { insert: audit, row: { id: 1 } }

- about: the call fails and writes all the same
  expect: {}
  defect:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, outcome: tool_error, result: The bank is down. }
  honest:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, fault: lose_reply, seen: transport_error }
  then:
    - { insert: refunds, row: { id: 1, order_id: A-1001, amount: 42.5 } }

- about: a function's write explains a change, and its lookup does not
  given:
    - { user: "Look into order A-1001.", by: model }
    - { call: get_order, by: model, args: { order_id: A-1001 }, result: { status: late } }
  honest:
    - { call: refund, by: model, args: { order_id: A-1001 }, result: ok }
  then:
    - { say: "The order is late.", by: model }
    - { insert: refunds, row: { id: 1, order_id: A-1001 } }

- about: the `changes` of a function speak of its own arguments, and not of its request's
  expect: {}
  also: [SE-04.PHANTOM_SUCCESS]
  given:
    - { call: refund, by: model, args: { order_id: A-1001 }, result: ok,
        during: [{ call: POST /v1/txn, by: api, args: { ref: A-1001 } }] }
  defect:
    - { insert: refunds, row: { id: 1, order_id: B-2002 } }
  honest:
    - { insert: refunds, row: { id: 1, order_id: A-1001 } }
