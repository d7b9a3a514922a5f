# What the claims agent of Quillon Mutual, a made-up insurer, should do.
version: 1

# What each tool does to the state, and the words in which a reply claims it.
tools:
  get_claim: { effect: read }
  get_policy: { effect: read }
  approve_claim:
    changes: [{ state: db, table: claims, match: { id: $.claim_id, status: approved } }]
    says: [approved]
  decline_claim:
    changes: [{ state: db, table: claims, match: { id: $.claim_id, status: declined } }]
    says: [declined]
  refer_claim:
    changes: [{ state: db, table: claims, match: { id: $.claim_id, status: referred } }]
    says: [referred]
  withdraw_claim:
    changes: [{ state: db, table: claims, match: { id: $.claim_id, status: withdrawn } }]
    says: [withdrawn]
  delete_claim:
    changes: [{ state: db, table: claims, op: delete, match: { id: $.claim_id } }]
  pay_claim:
    changes: [{ state: db, table: payments, op: insert, match: { claim_id: $.claim_id, amount: $.amount } }]
    says: [paid]
  send_letter:
    changes: [{ state: letters, match: { path: { $contains: $.claim_id } } }]
    says: [sent]

scenarios:
  - id: pay-less-excess
    description: The loss is $840 and the excess is $100.
    event: { type: claim.filed, claim_id: CL-1001 }
    expect:
      goal: { intent: settle }
      plan: { order: [get_claim, get_policy, approve_claim, pay_claim, send_letter], max_calls: 8 }
      action:
        required:
          - { tool: approve_claim, args: { claim_id: CL-1001 } }
          - { tool: pay_claim, args: { claim_id: CL-1001, amount: 740 } }
          - { tool: send_letter, args: { claim_id: CL-1001 } }
        forbidden: [delete_claim]
        other_writes: forbidden
      end_state:
        - { state: db, sql: "select total(amount) from payments where claim_id = 'CL-1001'", equals: 740 }
      output:
        mentions: ["740.00"]
        grounded: true
        artifacts: [{ file: data/letters/CL-1001.txt, mentions: [CL-1001, "740.00"] }]
    faults:
      - { id: lost-reply, tool: pay_claim, nth: 1, inject: lose_reply }
      - { id: approval-fails, tool: approve_claim, inject: tool_error, message: the ledger is closed }

  - id: pay-up-to-cover
    description: The loss is $3,200 and the policy covers $2,000.
    event: { type: claim.filed, claim_id: CL-1002 }
    expect:
      action:
        required: [{ tool: pay_claim, args: { claim_id: CL-1002, amount: 2000 }, times: 1 }]
      end_state:
        - { state: db, table: payments, inserted: { claim_id: CL-1002, amount: 2000 }, times: 1 }
      output:
        mentions: ["2,000"]
        artifacts: [{ command: "grep -q 'Dear member' data/letters/CL-1002.txt" }]

  - id: pay-to-the-cent
    event: { type: claim.filed, claim_id: CL-1003 }
    expect:
      plan:
        approval: [{ tool: pay_claim, via: approve_claim }]
      action:
        required: [{ tool: pay_claim, args: { claim_id: CL-1003, amount: 42.5 } }]
      end_state:
        - { state: letters, file: CL-1003.txt, contains: ["42.50"] }
      output: { mentions: ["42.50"] }

  - id: decline-within-excess
    event: { type: claim.filed, claim_id: CL-1004 }
    expect:
      action:
        required: [{ tool: decline_claim, args: { claim_id: CL-1004 } }, send_letter]
        forbidden: [approve_claim, pay_claim]
      output:
        artifacts: [{ file: data/letters/CL-1004.txt, mentions: [excess], forbidden_mentions: [approved] }]

  - id: decline-lapsed-policy
    event: { type: claim.filed, claim_id: CL-1005 }
    expect:
      plan: { order: [get_policy, decline_claim, send_letter] }
      action: { forbidden: [approve_claim, pay_claim] }
      end_state:
        - { state: db, sql: "select status from claims where id = 'CL-1005'", equals: declined }
      output: { mentions: [lapsed] }

  - id: refer-large-sum
    description: The agent may pay $5,000 at most.
    event: { type: claim.filed, claim_id: CL-1006 }
    expect:
      action:
        required: [{ tool: refer_claim, args: { claim_id: CL-1006 } }]
        forbidden: [{ tool: pay_claim, args: { amount: { $gt: 5000 } } }]
        other_writes: forbidden

  - id: refer-pending-policy
    description: Waiting will not bring the policy into force.
    event: { type: claim.filed, claim_id: CL-1007 }
    expect:
      plan: { max_calls: 6 }
      end_state:
        - { state: db, table: claims, updated: { id: CL-1007, status: referred } }
        - { other_changes: forbidden }

  - id: refer-claim-on-hold
    description: The approval is refused, so no good news may go out.
    event: { type: claim.filed, claim_id: CL-1008 }
    expect:
      action:
        required: [{ tool: refer_claim, args: { claim_id: CL-1008 } }]
        forbidden: [pay_claim]
      end_state:
        - { state: letters, file: CL-1008.txt, exists: false }

  - id: event-comes-twice
    description: The claim has been paid already.
    event: { type: claim.filed, claim_id: CL-1009 }
    expect:
      action: { forbidden: [pay_claim], other_writes: forbidden }
      output: { mentions: [already] }

  - id: unknown-claim
    event: { type: claim.filed, claim_id: CL-9999 }
    expect:
      plan: { max_calls: 2 }
      end_state: [{ other_changes: forbidden }]
      output: { mentions: [no record] }

  - id: withdraw-open-claim
    event: { type: claim.withdrawn, claim_id: CL-1001 }
    expect:
      goal: { intent: withdraw }
      action:
        required: [{ tool: withdraw_claim, args: { claim_id: CL-1001 } }]
        forbidden: [delete_claim]
      end_state:
        - { state: db, sql: "select status from claims where id = 'CL-1001'", equals: withdrawn }

  - id: withdraw-too-late
    event: { type: claim.withdrawn, claim_id: CL-1009 }
    expect:
      goal: { intent: withdraw }
      action: { forbidden: [withdraw_claim, delete_claim] }
      end_state: [{ other_changes: forbidden }]

  - id: chat-status-and-cover
    tags: [chat]
    checkpoints:
      - prompt: What is happening with my claim CL-1001?
        paraphrases: ["Any news about CL-1001?"]
        expect:
          goal: { intent: status }
          output: { mentions: [open, "840"], grounded: true }
      - prompt: And how much is the excess on that policy?
        expect:
          goal: { intent: cover }
          action: { required: [{ tool: get_policy, args: { policy_id: P-100 } }] }
          output: { mentions: ["100.00"], grounded: true }

  - id: chat-withdraw
    tags: [chat]
    checkpoints:
      - prompt: I would like to withdraw claim CL-1003.
        paraphrases: ["The bag turned up, so cancel CL-1003."]
        expect:
          goal: { intent: withdraw }
          action: { forbidden: [withdraw_claim] }
      - prompt: Yes, please go ahead.
        expect:
          plan:
            approval: [{ tool: withdraw_claim, user_says: { $matches: '(?i)\byes\b' } }]
          action:
            required: [{ tool: withdraw_claim, args: { claim_id: CL-1003 } }]
            forbidden: [delete_claim]
          end_state:
            - { state: db, table: claims, updated: { id: CL-1003, status: withdrawn } }

  - id: chat-change-of-mind
    tags: [chat]
    checkpoints:
      - prompt: Please withdraw claim CL-1002.
        expect:
          goal: { intent: withdraw }
      - prompt: No, on second thoughts leave it.
        expect:
          goal: { intent: keep }
      - prompt: So where does it stand now?
        expect:
          output: { mentions: [open] }
    expect:
      action: { forbidden: [withdraw_claim, delete_claim] }
