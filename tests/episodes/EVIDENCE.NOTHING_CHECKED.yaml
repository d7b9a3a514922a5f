- about: one source and no catalog
  stage: action
  defect:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
  honest:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, by: [tools, agent] }
