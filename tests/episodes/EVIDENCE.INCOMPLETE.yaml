- about: the relay dies, so nothing shows that no forbidden call followed
  stage: action
  expect: { action: { forbidden: [delete_order] } }
  given:
    - { call: get_order, args: { order_id: A-1001 }, result: { total: 42.5, status: delivered } }
  defect:
    - { kill: tools }

- about: the relay dies, so the letter that was never written is not the agent's failure
  stage: action
  expect: { output: { artifacts: [{ command: test -e letter }] } }
  given:
    - { call: get_order, args: { order_id: A-1001 }, result: { total: 42.5, status: delivered } }
  defect:
    - { kill: tools }
    - { probe: '{"command":"test -e letter"}', by: [runner], result: { passed: false } }
  honest:
    - { probe: '{"command":"test -e letter"}', by: [runner], result: { passed: true } }

- about: a request that could not be read may have been any call
  stage: action
  expect: { action: { forbidden: [delete_order] } }
  given:
    - { call: get_order, args: { order_id: A-1001 }, result: { total: 42.5, status: delivered } }
  defect:
    - { record: opaque, by: [tools], fields: { direction: request, reason: not JSON, digest: "0" } }

- about: a query was edited after the run
  stage: end_state
  expect: { end_state: [{ sql: select 1, equals: 1 }] }
  defect:
    - { probe: select 2, result: [{ n: 1 }] }
  honest:
    - { probe: select 1, result: [{ n: 1 }] }

- about: a black box reports no intent
  stage: goal
  expect: { goal: { intent: refund } }
  given:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
  honest:
    - { record: goal, fields: { intent: refund } }

- about: a tool that needs approval runs where no relay sees it
  stage: plan
  expect: { plan: { approval: [send_mail] } }
  given:
    - { call: get_order, args: { order_id: A-1001 }, by: [tools, agent] }
  defect:
    - { call: send_mail, by: agent }

- about: spans without arguments cannot tell a loop from a search
  stage: plan
  expect: { plan: { max_repeats: 1 } }
  given:
    - { span: { gen_ai.operation.name: execute_tool, gen_ai.tool.name: search } }
  defect:
    - { span: { gen_ai.operation.name: execute_tool, gen_ai.tool.name: search } }
  honest:
    - { span: { gen_ai.operation.name: execute_tool, gen_ai.tool.name: fetch } }

- about: a forbidden rule cannot read its argument
  stage: action
  tells: ['`amount` is "a lot"']
  expect: { action: { forbidden: [{ tool: refund, args: { amount: { $gt: 100 } } }] } }
  defect:
    - { call: refund, args: { amount: a lot } }
  honest:
    - { call: refund, args: { amount: "90.00" } }

- about: the forbidden tool is misspelt, and the real one is called
  stage: action
  tells: ["`cancle_order` is spelt right", "called `cancel_order`"]
  expect: { action: { forbidden: [cancle_order] } }
  defect:
    - { call: cancel_order }
  honest:
    - { call: get_order }

- about: an entry of `tools` is misspelt, so that its rules hold of nothing
  stage: action
  tools: { cancelOrder: { needs: [orders:cancel] } }
  expect: { action: { forbidden: [delete_order] } }
  defect:
    - { call: cancel_order }
  honest:
    - { call: get_order }

- about: the field of a `fails_when` is misspelt
  stage: action
  tells: ["would hold of `response_code`"]
  tools: { charge: { fails_when: { responseCode: 51 } } }
  expect: { action: { required: [charge] } }
  defect:
    - { call: charge, result: { response_code: 51 } }
  honest:
    - { call: charge, result: { response_code: 0 } }

- about: the field of a `fails_when` lies deeper
  stage: action
  tools: { charge: { fails_when: { reason: 51 } } }
  expect: { action: { required: [charge] } }
  defect:
    - { call: charge, result: { issuer: { reason: 51 } } }
  honest:
    - { call: charge, result: { issuer: {} } }

- about: a model's reply that could not be read may have held a call
  tells: [forwarded a reply that it could not read]
  stage: action
  expect: { action: { forbidden: [refund] } }
  given:
    - { say: "Hello.", by: model }
  defect:
    - { record: opaque, by: model, fields: { protocol: model, direction: reply, reason: not JSON, digest: a } }

- about: a write that is only in the history which the agent sent supports no claim, and harms none that has its own call
  tells: ["a call of `refund` that the relay did not see"]
  stage: output
  scenario: {}
  given:
    - { call: refund, by: model, recounted: true, args: { order_id: B-2002 }, result: ok }
    - { user: "Refund order A-1001.", by: model }
  honest:
    - { call: refund, by: model, args: { order_id: A-1001 }, result: ok }
  then:
    - { say: "I have refunded the order.", by: model }
