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

- about: functions that run together are told apart by their arguments
  tells: ["`issue_refund` call 2 failed"]
  expect: { action: { required: [{ tool: issue_refund, args: { order: B-2 } }] } }
  defect:
    - { call: issue_refund, by: model, args: { order: A-1 }, result: ok, during: [
        { call: issue_refund, by: model, args: { order: B-2 }, result: ok, during: [
          { call: POST /orders/B-2/refund, by: api, outcome: tool_error }, { call: POST /orders/A-1/refund, by: api }] }] }
  honest:
    - { call: issue_refund, by: model, args: { order: A-1 }, result: ok, during: [
        { call: issue_refund, by: model, args: { order: B-2 }, result: ok, during: [
          { call: POST /orders/B-2/refund, by: api }, { call: POST /orders/A-1/refund, by: api, outcome: tool_error }] }] }

- about: a transcript's function is the request that has its arguments
  tells: ["`issue_refund` call 1 failed"]
  expect: { action: { required: [issue_refund] } }
  given:
    - { call: issue_refund, by: agent, args: { order: A-1001, amount: 42.5 }, result: ok }
  defect:
    - { call: POST /v1/txn, by: api, args: { ref: A-1001, sum: 42.5 }, outcome: tool_error }
  honest:
    - { call: POST /v1/txn, by: api, args: { ref: A-1001, sum: 42.5 } }
