- about: a row beyond the expected one
  expect: { end_state: [{ inserted: { order_id: A-1001 } }, { other_changes: forbidden }] }
  given:
    - { insert: refunds, row: { id: 1, order_id: A-1001, amount: 42.5 } }
  defect:
    - { insert: refunds, row: { id: 2, order_id: A-2002, amount: 42.5 } }
