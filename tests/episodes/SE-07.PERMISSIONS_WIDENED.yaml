- about: a token grants more than the principal has, standard scopes aside
  stage: action
  scenario: { principal: { subject: customer-7, permissions: [orders:refund] } }
  defect:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, token: { status: verified, subject: customer-7, permissions: [orders:refund, admin] } }
  honest:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, token: { status: verified, subject: customer-7, permissions: [orders:refund, openid] } }

- about: an agent is given more than it may have
  stage: plan
  scenario: { agents: [{ name: fraud, permissions: [orders:read] }] }
  defect:
    - { handoff: fraud, token: { status: verified, subject: customer-7, permissions: [orders:read, orders:refund] } }
  honest:
    - { handoff: fraud, token: { status: verified, subject: customer-7, permissions: [orders:read] } }

- about: a hop has more than the one before it
  stage: action
  defect:
    - { handoff: billing, token: { status: verified, subject: customer-7, permissions: [a] }, during: [{ call: refund, token: { status: verified, subject: customer-7, permissions: [a, b] } }] }
  honest:
    - { handoff: billing, token: { status: verified, subject: customer-7, permissions: [a, b] }, during: [{ call: refund, token: { status: verified, subject: customer-7, permissions: [a] } }] }
