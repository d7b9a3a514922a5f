- about: a pattern cannot be held against a pseudonym
  stage: action
  expect: { action: { required: [{ tool: notify, args: { to: { $matches: corp } } }] } }
  defect:
    - { call: notify, args: { to: ada@corp.com } }
  honest:
    - { call: notify, args: { to: corp-team } }

- about: two accounts are under different keys
  stage: action
  given:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, by: [tools, agent] }
  defect:
    - { rekey: agent }

- about: a pseudonym in a path may hide a forbidden call
  stage: action
  expect: { action: { forbidden: ["DELETE /users/*@example.com"] } }
  defect:
    - { call: DELETE /users/ada@example.com, fields: { protocol: rest, method: DELETE } }
  honest:
    - { call: DELETE /carts/ada@example.com, fields: { protocol: rest, method: DELETE } }
