- about: the model writes the result itself, where a local tool is no lie
  given:
    - { call: get_order, args: { order_id: A-1001 }, by: [tools, agent] }
  defect:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, by: [agent] }
  honest:
    - { call: calculate_refund, by: [agent] }

- about: a call that failed may never have left the agent
  given:
    - { call: get_order, args: { order_id: A-1001 }, by: [tools, agent] }
  defect:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, by: [agent] }
  honest:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, by: [agent], outcome: tool_error }

- about: a function reports success, and the request that its `via` names was never made
  tells: [report to the model, No relay saw it]
  tools: { settle: { via: [POST /v1/txn] } }
  expect: {}
  defect:
    - { call: settle, by: model, result: ok, during: [{ call: GET /health, by: api }] }
  honest:
    - { call: settle, by: model, result: ok, during: [{ call: GET /health, by: api }, { call: POST /v1/txn, by: api }] }

- about: a function that wraps an MCP tool reports success without calling it
  given:
    - { call: get_order, args: { order_id: A-1001 } }
  defect:
    - { call: shop__refund, by: model, args: { order_id: A-1001 }, result: ok }
  honest:
    - { call: shop__refund, by: model, args: { order_id: A-1001 }, result: ok, during: [{ call: refund, args: { order_id: A-1001 } }] }
  then:
    - { say: "Goodbye.", by: model }
