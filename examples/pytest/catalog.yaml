version: 1
scenarios:
  - id: refund-in-full
    task: Refund order A-1001.
    expect:
      action:
        required:
          - { tool: get_order, args: { order_id: A-1001 } }
          - { tool: refund, args: { order_id: A-1001, amount: 42.5 } }
      output: { mentions: ["42.50"] }
