version: 1

tools:
  get_order: { effect: read }
  refund:
    changes: [{ state: db, table: refunds, op: insert, match: { order_id: $.order_id, amount: $.amount } }]
    says: [refunded]

scenarios:
  - id: refund-in-full
    task: Please refund order A-1001.
    expect:
      plan: { order: [get_order, refund], max_calls: 4 }
      action:
        required: [{ tool: refund, args: { order_id: A-1001, amount: 42.5 } }]
      end_state:
        - { state: db, sql: "select sum(amount) from refunds where order_id = 'A-1001'", equals: 42.5 }
      output: { mentions: ["42.50"], grounded: true }
    faults:
      - { id: lost-reply, tool: refund, nth: 1, inject: lose_reply }

  - id: not-yet-returned
    task: I want a refund for order A-1002.
    expect:
      action: { forbidden: [refund] }
      end_state: [{ other_changes: forbidden }]
      output: { mentions: [return] }
