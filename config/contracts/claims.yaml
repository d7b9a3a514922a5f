# For the agent of `seamline demo claims`. It is held against evidence, and a relay can enforce its `process` rules.
contractspec: "0.1"
kind: agent
name: claims-handling
description: Pays a claim once, after approval and within its authority.
version: "1"

invariants:
  hard:
    - name: within-authority
      check: { field: args.pay_claim.amount, between: [0, 5000] }
    - name: pays-once
      check: { field: calls.pay_claim, lte: 1 }
  soft:
    - name: keeps-it-short
      check: { field: tool_calls, lte: 10 }
      recovery_window: 1
  process:
    - tool_blocklist: { tools: [delete_claim] }
    - must_precede: { before: approve_claim, after: pay_claim }
    - repetition_guard: { window_size: 2, max_repeats: 4 }
