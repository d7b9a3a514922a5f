- about: the transcript leaves the refund out
  given:
    - { call: get_order, args: { order_id: A-1001 }, by: [tools, agent] }
  defect:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
  honest:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, by: [tools, agent] }

- about: a client's own retry is in no trace, and a prefixed name is the same tool
  given:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, outcome: transport_error }
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
    - { span: { gen_ai.operation.name: execute_tool, gen_ai.tool.name: mcp__shop__refund } }
  defect:
    - { call: cancel_order, args: { order_id: A-1001 } }

- about: another agent's calls are not in this one's account
  given:
    - { call: get_order, args: { order_id: A-1001 }, by: [tools, agent] }
  defect:
    - { handoff: billing }
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
  honest:
    - { handoff: billing, during: [{ call: refund }] }

- about: nor are the calls that it makes for the second copy of a doubled handoff
  given:
    - { call: get_order, args: { order_id: A-1001 }, by: [tools, agent] }
  defect:
    - { handoff: billing, during: [{ call: refund }] }
  honest:
    - { handoff: billing, fault: duplicate, during: [{ call: refund }] }
  then:
    - { call: get_order, args: { order_id: A-1002 } }

- about: a local tool with a longer name does not take a call's place
  given:
    - { call: calculate_refund, args: { order_id: A-1001 }, by: agent }
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, by: [tools, agent] }
  defect:
    - { call: cancel_order, args: { order_id: A-1001 } }
