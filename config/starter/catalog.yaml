# What each tool does, and what should happen. Put your own in place of these, then: seamline run catalog.yaml
version: 1

tools:
  get_order: { effect: read }
  refund: { effect: write, says: [refunded] }

scenarios:
  - id: refund-in-full
    task: Order A-1001 arrived broken. Please refund it.
    expect:
      plan: { order: [get_order, refund] }
      action:
        required: [{ tool: refund, args: { order_id: A-1001 } }]
        other_writes: forbidden
      output: { mentions: [A-1001] }
    faults:
      - { id: lost-reply, tool: refund, nth: 1, inject: lose_reply }
