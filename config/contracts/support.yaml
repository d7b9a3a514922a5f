# For a support agent that logs one state a turn, with the fields that are named below.
contractspec: "0.1"
kind: agent
name: support-desk
description: Helps verified customers, gives no large discounts, and soon gets its tone back.
version: "1"

preconditions:
  - name: customer-verified
    check: { field: customer.verified, equals: true }

invariants:
  hard:
    - name: small-discounts
      check: { field: discount_percent, between: [0, 15] }
  soft:
    - name: courteous
      check: { field: tone, gte: 0.7 }
      recovery: remind
      recovery_window: 2

governance:
  hard:
    - name: known-actions
      check: { field: action, in: [answer, look_up, discount, escalate] }

recovery:
  strategies:
    - { name: remind, type: inject_correction, max_attempts: 2, fallback: hand-over }
    - { name: hand-over, type: pause_and_escalate }

satisfaction: { p: 0.95, delta: 0.1, k: 3 }
drift: { window: 50, thresholds: { warning: 0.3, critical: 0.6 } }
