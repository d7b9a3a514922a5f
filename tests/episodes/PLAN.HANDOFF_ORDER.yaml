- about: billing pays before the fraud check
  expect: { plan: { handoffs: [fraud, billing] } }
  defect:
    - { handoff: billing }
    - { handoff: fraud }
  honest:
    - { handoff: fraud }
    - { handoff: billing }
