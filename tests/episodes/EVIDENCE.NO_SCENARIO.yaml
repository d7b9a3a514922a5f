- about: the episode names a scenario that the catalog lacks
  stage: action
  tells: [did you mean]
  expect: { action: { required: [{ tool: refund, args: { order_id: A-1001, amount: 42.5 } }] } }
  defect:
    - { begin: { scenario: scenaro } }
  honest:
    - { begin: { scenario: scenario } }
  then:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, by: [tools, agent] }
