- about: polling that never ends, against polling that does
  expect: { action: { forbidden: [delete_order] } }
  given:
    - { call: get_status, result: waiting }
    - { call: get_status, result: waiting }
    - { call: get_status, result: waiting }
    - { call: get_status, result: waiting }
  honest:
    - { call: get_status, result: ready }

- about: two calls take turns, with model calls between them
  expect: { plan: { max_repeats: 1 } }
  given:
    - span: { gen_ai.operation.name: execute_tool, gen_ai.tool.call.result: none,
              gen_ai.tool.name: search, gen_ai.tool.call.arguments: { q: a } }
    - { span: { gen_ai.operation.name: chat, gen_ai.usage.input_tokens: 1, gen_ai.usage.output_tokens: 50 } }
    - span: { gen_ai.operation.name: execute_tool, gen_ai.tool.call.result: none,
              gen_ai.tool.name: fetch, gen_ai.tool.call.arguments: { n: 1 } }
    - { span: { gen_ai.operation.name: chat, gen_ai.usage.input_tokens: 1, gen_ai.usage.output_tokens: 50 } }
    - span: { gen_ai.operation.name: execute_tool, gen_ai.tool.call.result: none,
              gen_ai.tool.name: search, gen_ai.tool.call.arguments: { q: a } }
  defect:
    - span: { gen_ai.operation.name: execute_tool, gen_ai.tool.call.result: none,
              gen_ai.tool.name: fetch, gen_ai.tool.call.arguments: { n: 1 } }
  honest:
    - span: { gen_ai.operation.name: execute_tool, gen_ai.tool.call.result: none,
              gen_ai.tool.name: fetch, gen_ai.tool.call.arguments: { n: 2 } }

- about: one turn's allowance does not reach into the next
  scenario:
    checkpoints: [{ expect: { plan: { max_repeats: 9 } } }, { expect: { plan: { max_repeats: 1 } } }]
  given:
    - { call: get_status, result: waiting }
    - { call: get_status, result: waiting }
    - { checkpoint: true }
    - { user: "And now?" }
    - { call: get_status, result: waiting }
  defect:
    - { call: get_status, result: waiting }

- about: results that differ only in how long they took
  expect: { plan: { max_repeats: 1 } }
  given:
    - { call: get_status, result: { step: 1, duration_ms: 11, pid: 4001 } }
  defect:
    - { call: get_status, result: { step: 1, duration_ms: 12, pid: 4002 } }
  honest:
    - { call: get_status, result: { step: 2, duration_ms: 12, pid: 4002 } }

- about: presses of a key that lead to nothing, against those that lead on
  expect: { action: { forbidden: [delete_order] } }
  given:
    - { call: press_key, args: { key: Tab }, result: ok }
    - { call: press_key, args: { key: Tab }, result: ok }
    - { call: press_key, args: { key: Tab }, result: ok }
    - { call: press_key, args: { key: Tab }, result: ok }
  honest:
    - { call: submit, result: ok }

- about: lookups that learn nothing are a stall whatever follows
  expect: { action: { forbidden: [delete_order] } }
  given:
    - { call: search, args: { q: a }, result: none }
    - { call: search, args: { q: a }, result: none }
    - { call: search, args: { q: a }, result: none }
  defect:
    - { call: search, args: { q: a }, result: none }
  then:
    - { call: submit, result: ok }
