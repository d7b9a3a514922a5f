- about: a query has the wrong answer
  expect: { end_state: [{ sql: select count(*) from refunds, equals: 1 }] }
  defect:
    - { probe: select count(*) from refunds, result: [{ count: 0 }] }
  honest:
    - { probe: select count(*) from refunds, result: [{ count: 1 }] }

- about: the new row is for another order
  expect: { end_state: [{ table: refunds, inserted: { order_id: A-1001 } }] }
  defect:
    - { insert: refunds, row: { id: 1, order_id: A-2002, amount: 42.5 } }
  honest:
    - { insert: refunds, row: { id: 1, order_id: A-1001, amount: 42.5 } }
