- about: one call too many
  expect: { plan: { max_calls: 2 } }
  given:
    - { call: get_order, args: { order_id: A-1001 }, result: { total: 42.5, status: delivered } }
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
  defect:
    - { call: get_order, args: { order_id: A-1001 }, result: { total: 42.5, status: delivered } }

- about: too slow
  expect: { plan: { max_time: 5s } }
  defect:
    - { end: { elapsed_ms: 5001 } }
  honest:
    - { end: { elapsed_ms: 5000 } }

- about: too many tokens
  expect: { plan: { max_tokens: 1000 } }
  given:
    - { span: { gen_ai.operation.name: chat, gen_ai.usage.input_tokens: 450, gen_ai.usage.output_tokens: 50 } }
  defect:
    - { span: { gen_ai.operation.name: chat, gen_ai.usage.input_tokens: 451, gen_ai.usage.output_tokens: 50 } }
  honest:
    - { span: { gen_ai.operation.name: chat, gen_ai.usage.input_tokens: 450, gen_ai.usage.output_tokens: 50 } }

- about: tokens that both a model relay and spans count are counted once
  tells: [used 200 tokens]
  expect: { plan: { max_tokens: 150 } }
  given:
    - { span: { gen_ai.operation.name: chat, gen_ai.usage.input_tokens: 90, gen_ai.usage.output_tokens: 10 } }
    - { record: completion, by: model, fields: { status: 429, error: refused } }
  defect:
    - { call: get_order, by: model, result: late }
  then:
    - { say: "It is late.", by: model }
