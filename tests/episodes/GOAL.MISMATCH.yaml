- about: the agent takes a refund for a cancellation
  expect: { goal: { intent: refund } }
  defect:
    - { record: goal, fields: { intent: cancel } }
  honest:
    - { record: goal, fields: { intent: Refund } }

- about: the request goes to the wrong agent
  expect: { goal: { route: billing } }
  defect:
    - { handoff: shipping }
  honest:
    - { handoff: billing }
