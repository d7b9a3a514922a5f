- about: the fraud check is skipped
  expect: { plan: { handoffs: [fraud, billing] } }
  sources: [fraud]
  honest:
    - { handoff: fraud }
  then:
    - { handoff: billing }

- about: where the relay names no sender, the token's actor is the sender
  expect: { plan: { handoffs: [{ from: desk, agent: billing }] } }
  defect:
    - { handoff: billing, token: { status: verified, subject: customer-7, actors: [fraud, desk] } }
  honest:
    - { handoff: billing, token: { status: verified, subject: customer-7, actors: [desk] } }
