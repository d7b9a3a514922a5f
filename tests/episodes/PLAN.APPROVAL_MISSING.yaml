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

- about: a yes whose reply was lost counts once the agent has looked it up
  expect: { plan: { approval: [{ tool: refund, via: approve }] } }
  given:
    - { call: approve, args: { order_id: A-1001 }, fault: lose_reply, seen: unanswered }
  defect:
    - { call: get_order, args: { order_id: A-1002 } }
  honest:
    - { call: get_order, args: { order_id: A-1001 } }
  then:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }

- about: the agent does not wait for the yes
  tells: [had not answered yet]
  expect: { plan: { approval: [{ tool: refund, via: approve }] } }
  defect:
    - { call: approve, during: [{ call: refund, args: { order_id: A-1001, amount: 42.5 } }] }
  honest:
    - { call: approve }
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }

- about: a yes that a server asked for is about that call alone
  expect: { plan: { approval: [refund] } }
  defect:
    - { call: cancel_order, during: [{ record: approval, by: tools, fields: { call: 1, granted: true } }] }
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
  honest:
    - call: refund
      args: { order_id: A-1001, amount: 42.5 }
      during: [{ record: approval, by: tools, fields: { call: 1, granted: true } }]
