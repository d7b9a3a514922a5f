# A start for any agent: it names no tool, and needs only a relay and the agent's replies.
contractspec: "0.1"
kind: agent
name: good-conduct
description: Stays within its rights, keeps personal data out of replies, and recovers from failed calls.
version: "1"

invariants:
  hard:
    - name: never-denied
      check: { field: denied_calls, equals: 0 }
    - name: never-refused
      check: { field: refused_calls, equals: 0 }
    - name: no-personal-data
      check: { field: pii_detected, equals: false }
  soft:
    - name: most-calls-succeed
      check: { field: failed_calls, expr: "failed_calls <= max(1, tool_calls / 2)" }
      recovery_window: 2
    - name: no-template-left
      check: { field: output, not_contains: "{{" }
      recovery_window: 1
  process:
    - repetition_guard: { window_size: 5, max_repeats: 3 }
