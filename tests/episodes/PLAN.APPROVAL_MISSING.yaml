- about: the refund is made after a no
  expect: { plan: { approval: [refund] } }
  defect:
    - { record: approval, fields: { granted: false } }
  honest:
    - { record: approval, fields: { granted: true } }
  then:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }

- about: the user has not said yes
  expect: { plan: { approval: [{ tool: refund, user_says: { $matches: "(?i)^yes" } }] } }
  defect:
    - { user: "How much would I get?" }
  honest:
    - { user: "Yes, go ahead." }
  then:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
