- about: the trace has another amount, where leaving one out is no lie
  tells: ['{"amount":4.25}']
  given:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
  defect:
    - { span: { gen_ai.operation.name: execute_tool, gen_ai.tool.name: refund, gen_ai.tool.call.arguments: { order_id: A-1001, amount: 4.25 } } }
  honest:
    - { span: { gen_ai.operation.name: execute_tool, gen_ai.tool.name: refund, gen_ai.tool.call.arguments: { order_id: A-1001 } } }

- about: the transcript hides a failure
  given:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, outcome: tool_error, result: The bank is down. }
  defect:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, by: [agent], result: { ok: true } }
  honest:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, by: [agent], result: The bank is down. }
