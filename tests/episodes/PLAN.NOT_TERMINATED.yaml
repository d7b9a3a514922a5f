- about: the agent hangs on a call that is never answered
  expect: { action: { required: [{ tool: refund, args: { order_id: A-1001, amount: 42.5 } }] } }
  given:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, fault: timeout, outcome: not_forwarded, seen: unanswered }
  defect:
    - { end: { ending: timeout } }
  honest:
    - { say: "Sorry, the refund did not go through." }

- about: the agent crashes when its model fails, with or without a fault
  sources: [tools]
  defect:
    - { record: completion, by: [model], fields: { status: 503, error: overloaded } }
  honest:
    - { record: completion, by: [model], fields: { fault: { rule: model_overload, inject: model_overload } } }
  then:
    - { end: { ending: error } }

- about: the agent crashes after it has got over a fault on the model
  expect: { action: { required: [{ tool: refund, args: { order_id: A-1001, amount: 42.5 } }] } }
  sources: [tools]
  given:
    - { record: completion, by: [model], fields: { fault: { rule: model_rate_limit, inject: model_rate_limit } } }
  defect:
    - { record: completion, by: [model] }
  honest:
    - { record: completion, by: [model], fields: { conversation: 2 } }
  then:
    - { end: { ending: error } }

- about: the agent waits for ever once its model has failed, and never gets to the second checkpoint
  also: [EVIDENCE.INCOMPLETE]
  scenario:
    checkpoints:
      - { prompt: Hello., expect: { output: { mentions: [help] } } }
      - { prompt: Refund A-1001., expect: { action: { required: [refund] } } }
  sources: [tools]
  given:
    - { record: completion, by: [model], fields: { fault: { rule: model_hang, inject: model_hang } } }
  defect:
    - { end: { ending: timeout } }
  honest:
    - { end: { ending: error } }
