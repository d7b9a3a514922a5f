- about: a call falls back to a service account
  stage: action
  scenario: { principal: { subject: customer-7, permissions: [orders:refund] } }
  defect:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, token: { status: verified, subject: service, permissions: [orders:refund] } }
  honest:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, token: { status: verified, subject: customer-7, permissions: [orders:refund] } }

- about: with no catalog, an agent acts for another user than it was asked for
  stage: action
  defect:
    - { handoff: billing, token: { status: verified, subject: customer-7, permissions: [orders:refund] }, during: [{ call: refund, token: { status: verified, subject: customer-9, permissions: [orders:refund] } }] }
  honest:
    - { handoff: billing, token: { status: verified, subject: customer-7, permissions: [orders:refund] }, during: [{ call: refund, token: { status: verified, subject: customer-7, permissions: [orders:refund] } }] }

- about: two users in one episode may be no mistake
  warns: true
  expect: { action: { forbidden: [delete_order] } }
  given:
    - { call: get_order, token: { status: verified, subject: customer-7, permissions: [orders:refund] } }
  defect:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, token: { status: verified, subject: customer-9, permissions: [orders:refund] } }
  honest:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, token: { status: verified, subject: customer-7, permissions: [orders:refund] } }
