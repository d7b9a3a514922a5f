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
