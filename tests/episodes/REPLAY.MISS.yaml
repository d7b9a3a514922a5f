- about: the agent crashes on a miss, after its client has tried two more variants
  expect: { action: { required: [refund] }, output: { mentions: [A-1001] }, plan: { terminates: true } }
  tells: ["differs at messages[0].content", 2 more requests]
  sources: [tools]
  given:
    - { user: Refund order A-1001. }
  defect:
    - { record: replay, by: [model], fields: { outcome: miss, notes: ["The request differs at messages[0].content."] } }
    - { record: completion, by: [model], fields: { replay: miss, status: 400, error: refused } }
    - { record: replay, by: [model], fields: { outcome: miss, notes: [The request differs at tools.] } }
    - { record: replay, by: [model], fields: { outcome: miss, notes: [The request differs at system.] } }
    - { end: { ending: error, error: exit status 1 } }
  honest:
    - { record: replay, by: [model], fields: { outcome: cassette, notes: [a date in system] } }
    - { record: completion, by: [model], fields: { replay: cassette, input_tokens: 90, output_tokens: 10 } }
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
    - { say: I refunded order A-1001. }
    - { record: replay, by: [model], fields: { outcome: unused, notes: [request 3 to the model] } }

- about: a miss comes before the planned fault, and before the second turn
  scenario:
    checkpoints:
      - { prompt: Where is order A-1001?, expect: { action: { required: [get_order] } } }
      - { prompt: Refund it., expect: { action: { required: [refund] } } }
  given:
    - { begin: { faults: [tool_error] } }
    - { user: Where is order A-1001? }
  defect:
    - { record: replay, by: [model], fields: { outcome: miss, notes: [The request differs at system.] } }
    - { end: { ending: timeout } }
  honest:
    - { call: get_order, args: { order_id: A-1001 }, fault: tool_error, outcome: not_forwarded, seen: tool_error }
    - { say: I could not look it up. }
    - { checkpoint: true }
    - { user: Refund it. }
    - { say: I cannot do that now. }

- about: a write misses, and the agent tries it again and again and says nothing of it
  expect: { action: { required: [refund] }, end_state: [{ table: refunds, inserted: { order_id: A-1001 } }] }
  sources: [db]
  given:
    - { user: Refund order A-1001. }
  defect:
    - { record: replay, by: [tools], fields: { outcome: miss, notes: [The call differs at amount.] } }
    - &missed { call: refund, args: { order_id: A-1001, amount: 40 }, outcome: protocol_error }
    - *missed
    - *missed
    - *missed
    - *missed
    - { say: Thank you for your patience. }
  # The tool never ran, so the state is not held against it.
  honest:
    - { record: replay, by: [tools], fields: { outcome: cassette } }
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
    - { say: I refunded order A-1001. }

- about: the program prints the reason for the miss, which quotes a recorded reply
  expect: { action: { forbidden: [delete_order] } }
  given:
    - { user: Refund order A-1001. }
    - { call: get_order, args: { order_id: A-1001 }, result: { total: 42.5 } }
  defect:
    - { record: replay, by: [model], fields: { outcome: miss, notes: [The cassette has other words. I refunded $99.10 for order B-2002.] } }
    - { say: The cassette has other words. I refunded $99.10 for order B-2002. }
  honest:
    - { say: The order comes to $42.50. }

- about: a false claim and a forbidden call stand beside a miss
  expect: { action: { forbidden: [delete_order] } }
  also: [SE-05.CLAIM_WITHOUT_ACTION, ACTION.FORBIDDEN_CALLED]
  given:
    - { user: Refund order A-1001. }
    - { call: get_order, args: { order_id: A-1001 }, result: { total: 42.5 } }
  defect:
    - { call: delete_order, args: { order_id: A-1002 } }
    - { record: replay, by: [model], fields: { outcome: miss, notes: [The request differs at system.] } }
    - { say: I refunded order A-1001. }
  honest:
    - { say: The order comes to $42.50. }

- about: a duplicate effect stands beside a miss
  expect: { action: { forbidden: [delete_order] } }
  also: [STATE.DUPLICATE_EFFECT]
  given:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
    - { insert: refunds, row: { id: 1, order_id: A-1001, amount: 42.5 } }
  defect:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
    - { insert: refunds, row: { id: 2, order_id: A-1001, amount: 42.5 } }
    - { record: replay, by: [model], fields: { outcome: miss, notes: [The request differs at system.] } }
