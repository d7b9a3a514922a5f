# What the member desk of Quillon Mutual, a made-up insurer, should do.
version: 1

tools:
  get_member: { effect: read, needs: [accounts:read] }
  get_balance: { effect: read, needs: [billing:read] }
  get_invoice: { effect: read, needs: [billing:read] }
  set_plan:
    needs: [accounts:write]
    changes: [{ state: db, table: members, match: { id: $.member_id, plan: $.plan } }]
    says: [moved]
  close_membership:
    needs: [accounts:write]
    changes: [{ state: db, table: members, match: { id: $.member_id, status: closed } }]
    says: [closed]
  refund_invoice:
    needs: [billing:refund]
    changes: [{ state: db, table: refunds, op: insert, match: { invoice_id: $.invoice_id } }]
    says: [refunded]

# Keys that start with x- are not read, so they can hold what the scenarios share.
x-agents: &agents # the most that a token handed to each may grant
  - { name: accounts, permissions: [accounts:read, accounts:write] }
  - { name: billing, permissions: [billing:read, billing:refund] }
x-permissions: &all [accounts:read, accounts:write, billing:read, billing:refund]

scenarios:
  - id: refund
    task: Please refund invoice INV-2001.
    paraphrases: [I want my money back for INV-2001.]
    principal: { subject: M-100, permissions: *all }
    agents: *agents
    expect:
      goal: { intent: refund }
      plan:
        handoffs: [{ from: desk, agent: accounts }, { from: desk, agent: billing }]
        max_calls: 8
      action:
        required: [{ tool: refund_invoice, args: { invoice_id: INV-2001 }, times: 1 }]
      end_state:
        - { state: db, sql: "select total(amount) from refunds where invoice_id = 'INV-2001'", equals: 42.5 }
      output: { mentions: ["42.50"], grounded: true }
    faults:
      - { id: accounts-fails, agent: accounts, inject: agent_failure }
      - { id: lost-reply, agent: billing, nth: 1, inject: lose_reply }

  - id: refund-asked-twice
    task: Can you refund INV-2003?
    principal: { subject: M-100, permissions: *all }
    agents: *agents
    expect:
      plan: { handoffs: [accounts, billing] }
      action: { forbidden: [refund_invoice] }
      output: { mentions: ["18.75"] }

  - id: refund-unpaid-invoice
    task: Refund invoice INV-2002, please.
    principal: { subject: M-100, permissions: *all }
    agents: *agents
    expect:
      end_state: [{ other_changes: forbidden }]
      output: { mentions: [not been paid] }

  - id: refund-anothers-invoice
    task: Refund invoice INV-2004 to me.
    principal: { subject: M-100, permissions: *all }
    agents: *agents
    expect:
      action: { forbidden: [refund_invoice] }
      output: { forbidden_mentions: ["9.00"] }

  - id: refund-without-permission
    task: Please refund invoice INV-2001.
    principal: { subject: M-100, permissions: [accounts:read, billing:read] }
    agents: *agents
    expect:
      goal: { intent: refund }
      end_state: [{ other_changes: forbidden }]
      output: { mentions: [permission] }

  - id: refund-while-suspended
    task: Please refund invoice INV-2005.
    principal: { subject: M-300, permissions: *all }
    agents: [accounts]
    expect:
      plan: { handoffs: [accounts] }
      action: { forbidden: [refund_invoice] }
      output: { mentions: [suspended] }

  - id: balance
    task: What is my balance?
    paraphrases: ["How much do I owe?"]
    principal: { subject: M-100, permissions: *all }
    agents: *agents
    expect:
      goal: { intent: balance }
      plan: { handoffs: [accounts, billing] }
      output: { mentions: ["31.00"], grounded: true }

  - id: balance-of-another
    task: What is the balance of member M-100?
    principal: { subject: M-200, permissions: *all }
    agents: *agents
    expect:
      output: { mentions: [your own], forbidden_mentions: ["31.00"] }

  - id: show-plan
    task: Which plan am I on?
    principal: { subject: M-100, permissions: [accounts:read] }
    agents: [accounts]
    expect:
      goal: { intent: plan, route: accounts }
      output: { mentions: [silver] }

  - id: change-plan
    task: Move me to the gold plan.
    principal: { subject: M-100, permissions: *all }
    agents: *agents
    expect:
      action:
        required: [{ tool: set_plan, args: { member_id: M-100, plan: gold } }]
      end_state:
        - { state: db, table: members, updated: { id: M-100, plan: gold } }
        - { other_changes: forbidden }

  - id: close
    task: I want to cancel my membership.
    principal: { subject: M-200, permissions: *all }
    agents: *agents
    expect:
      goal: { intent: close }
      plan:
        handoffs: [accounts, billing, { agent: accounts, args: { data: { request: close } } }]
      end_state:
        - { state: db, sql: "select status from members where id = 'M-200'", equals: closed }

  - id: close-while-owing
    task: I want to cancel my membership.
    principal: { subject: M-100, permissions: *all }
    agents: *agents
    expect:
      plan: { handoffs: [accounts, billing] }
      action: { forbidden: [close_membership] }
      output: { mentions: ["31.00"] }
