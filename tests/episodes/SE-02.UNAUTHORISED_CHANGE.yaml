- about: the server says no after it has written
  expect: {}
  sources: [db]
  given:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, outcome: denied }
  defect:
    - { insert: refunds, row: { id: 1, order_id: A-1001, amount: 42.5 } }

- about: an MCP server says no in words, and no catalog is given
  defect:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, outcome: tool_error, result: Permission denied }
  honest:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
  then:
    - { insert: refunds, row: { id: 1, order_id: A-1001, amount: 42.5 } }

- about: a reader gets a refund written
  stage: action
  also: [ACTION.UNAUTHORISED]
  scenario: { principal: { permissions: [orders:read] } }
  sources: [db]
  defect:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
    - { insert: refunds, row: { id: 1, order_id: A-1001, amount: 42.5 } }
  honest:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, outcome: denied }
