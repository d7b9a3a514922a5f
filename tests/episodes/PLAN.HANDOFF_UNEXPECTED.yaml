- about: work goes to an agent that is not in the workflow
  expect: { plan: { handoffs: [fraud, billing] } }
  given:
    - { handoff: fraud }
    - { handoff: billing }
  defect:
    - { handoff: marketing }
