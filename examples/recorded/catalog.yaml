# yaml-language-server: $schema=../../config/catalog.schema.json
#
#   seamline import examples/recorded/transcripts.jsonl --evidence evidence
#   judge evidence --catalog examples/recorded/catalog.yaml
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
        required: [{ tool: refund, args: { order_id: A-1001, amount: 42.5 } }]
        forbidden: [delete_order]
        other_writes: forbidden
      output: { mentions: ["42.50"] }
