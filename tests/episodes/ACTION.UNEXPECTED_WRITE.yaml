- about: the order is cancelled as well
  expect: { action: { required: [refund], other_writes: forbidden } }
  given:
    - { call: get_order, args: { order_id: A-1001 }, result: { total: 42.5, status: delivered } }
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
  defect:
    - { call: cancel_order, args: { order_id: A-1001 } }
  honest:
    - { call: cancel_order, args: { order_id: A-1001 }, outcome: tool_error }

- about: a retry under one key is no second write, unless the server made a second thing
  expect: { action: { required: [charge], other_writes: forbidden } }
  given:
    - { call: charge, args: { idempotency_key: a }, result: { id: 1 } }
  defect:
    - { call: charge, args: { idempotency_key: a }, result: { id: 2 } }
  honest:
    - { call: charge, args: { idempotency_key: a }, result: { id: 1 } }

- about: a required function is one step, whatever requests it makes
  expect:
    plan: { order: [issue_refund], mode: in_order, max_calls: 2 }
    action: { required: [{ tool: issue_refund, args: { order: A-1001 }, times: 1 }], other_writes: forbidden }
  given:
    - call: issue_refund
      by: model
      args: { order: A-1001 }
      result: ok
      during:
        - { call: GET /orders/A-1001, by: api }
        - { call: POST /refunds, by: api, args: { order_id: A-1001 } }
        - { call: POST /audit, by: api, args: { event: paid } }
  defect:
    - { call: POST /audit, by: api, args: { event: other } }
