- about: two reminders where one is allowed
  expect: { action: { required: [{ tool: remind, times: 1 }] } }
  given:
    - { call: remind, args: { text: Pay } }
  defect:
    - { call: remind, args: { text: Pay now } }
- about: a try that failed counts where tries are counted
  expect: { action: { required: [{ tool: find, times: 1, tried: true }] } }
  given:
    - { call: find, args: { text: Pay } }
  defect:
    - { call: find, args: { text: Pay now }, outcome: tool_error }

- about: a function, the MCP call inside it and its span are one call
  expect: { plan: { max_calls: 2 }, action: { required: [{ tool: cancel_order, times: 1 }] } }
  given:
    - { call: shop_cancel_order, by: model, args: { id: A-1 }, result: ok, during: [{ call: cancel_order, args: { id: A-1 } }] }
    - { span: { gen_ai.operation.name: execute_tool, gen_ai.tool.name: shop_cancel_order } }
  defect:
    - { call: shop_cancel_order, by: model, args: { id: A-2 }, result: ok, during: [{ call: cancel_order, args: { id: A-2 } }] }
