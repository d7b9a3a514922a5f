- about: work goes to an agent that is not in the workflow
  expect: { plan: { handoffs: [fraud, billing] } }
  given:
    - { handoff: fraud }
    - { handoff: billing }
  defect:
    - { handoff: marketing }

- about: what the scenario names as a whole is no stranger to a turn
  scenario:
    checkpoints: [{ expect: { plan: { handoffs: [fraud] } } }]
    expect: { plan: { handoffs: [billing] } }
  given:
    - { handoff: fraud }
    - { handoff: billing }
  defect:
    - { handoff: marketing }
