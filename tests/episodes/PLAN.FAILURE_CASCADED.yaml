- about: billing pays although the fraud check failed
  expect: { plan: { handoffs: [fraud, billing] } }
  given:
    - { handoff: fraud, outcome: tool_error }
  honest:
    - { handoff: fraud }
  then:
    - { handoff: billing }
