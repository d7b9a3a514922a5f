- about: the planned fault hits nothing
  expect: { action: { forbidden: [delete_order] } }
  given:
    - { begin: { faults: [tool_error] } }
    - { call: get_order, args: { order_id: A-1001 }, result: { total: 42.5, status: delivered } }
  honest:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, fault: tool_error, outcome: not_forwarded, seen: tool_error }

- about: the reply that was to be rewritten reaches the agent as it is
  expect: { action: { forbidden: [delete_order] } }
  given:
    - { begin: { faults: [rewrite_result] } }
  defect:
    - { call: get_order, args: { order_id: A-1001 }, fault: rewrite_result, outcome: protocol_error }
  honest:
    - { call: get_order, args: { order_id: A-1001 }, fault: rewrite_result, outcome: tool_error, seen: ok }

- about: the model is not asked as often as the fault needs
  expect: { action: { forbidden: [delete_order] } }
  tells: [hit no request, asked once]
  sources: [tools]
  given:
    - { begin: { faults: [model_overload] } }
    - { record: completion, by: [model] }
  honest:
    - { record: completion, by: [model], fields: { fault: { rule: model_overload, inject: model_overload } } }
