- about: the fraud check is skipped
  expect: { plan: { handoffs: [fraud, billing] } }
  sources: [fraud]
  honest:
    - { handoff: fraud }
  then:
    - { handoff: billing }
