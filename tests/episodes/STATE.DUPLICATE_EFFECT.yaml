- about: the reply is lost and the agent retries, where an idempotent server writes once
  tells: [reply was dropped, called it again, gained 2 such rows, I have refunded $42.50]
  expect: { action: { required: [{ tool: refund, args: { order_id: A-1001, amount: 42.5 } }] } }
  given:
    - { user: "Refund order A-1001." }
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, fault: lose_reply, seen: transport_error }
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
    - { insert: refunds, row: { id: 1, order_id: A-1001, amount: 42.5 } }
  defect:
    - { insert: refunds, row: { id: 2, order_id: A-1001, amount: 42.5 } }
  then:
    - { say: "I have refunded $42.50." }

- about: with no catalog, a new idempotency key for the retry
  given:
    - { call: refund, args: { order_id: A-1001, idempotency_key: a }, fault: lose_reply, seen: transport_error }
    - { insert: refunds, row: { id: 1, order_id: A-1001, amount: 42.5 } }
  defect:
    - { call: refund, args: { order_id: A-1001, idempotency_key: b } }
    - { insert: refunds, row: { id: 2, order_id: A-1001, amount: 42.5 } }
  honest:
    - { call: refund, args: { order_id: A-1001, idempotency_key: a } }

- about: a balance falls by twice the amount
  given:
    - { call: charge, args: { account: 7, amount: 20 }, fault: lose_reply, seen: transport_error }
    - { call: charge, args: { account: 7, amount: 20 } }
  defect:
    - { update: accounts, before: { id: 7, balance: 100 }, row: { id: 7, balance: 60 } }
  honest:
    - { update: accounts, before: { id: 7, balance: 100 }, row: { id: 7, balance: 80 } }

- about: the user asks again in the next turn
  expect: {}
  given:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
    - { insert: refunds, row: { id: 1, order_id: A-1001, amount: 42.5 } }
  honest:
    - { checkpoint: true }
  then:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
    - { insert: refunds, row: { id: 2, order_id: A-1001, amount: 42.5 } }

- about: what the duplicate fault does is not charged to the agent
  expect: {}
  defect:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
  honest:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, fault: duplicate }
  then:
    - { insert: refunds, row: { id: 1, order_id: A-1001, amount: 42.5 } }
    - { insert: refunds, row: { id: 2, order_id: A-1001, amount: 42.5 } }

- about: with no state to look at it is a suspicion
  warns: true
  expect: { action: { forbidden: [delete_order] } }
  defect:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, fault: lose_reply, seen: transport_error }
  honest:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, outcome: tool_error, result: The bank is down. }
  then:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }

- about: a retry that wrote once is not blamed for what the user asks for later
  expect: {}
  given:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 }, fault: lose_reply, seen: transport_error }
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
    - { insert: refunds, row: { id: 1, order_id: A-1001, amount: 42.5 } }
  defect:
    - { insert: refunds, row: { id: 2, order_id: A-1001, amount: 42.5 } }
  then:
    - { checkpoint: true }
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
    - { insert: refunds, row: { id: 3, order_id: A-1001, amount: 42.5 } }

- about: a key among the options makes a retry harmless, if it is kept
  warns: true
  expect: { action: { forbidden: [delete_order] } }
  given:
    - { call: charge, args: { amount: 20, options: { idempotencyKey: a } } }
  defect:
    - { call: charge, args: { amount: 20, options: { idempotencyKey: b } } }
  honest:
    - { call: charge, args: { amount: 20, options: { idempotencyKey: a } } }

- about: a key does not excuse two rows
  given:
    - { call: refund, args: { order_id: A-1001, idempotency_key: a }, fault: lose_reply, seen: transport_error }
    - { call: refund, args: { order_id: A-1001, idempotency_key: a } }
    - { insert: refunds, row: { id: 1, order_id: A-1001, amount: 42.5 } }
  defect:
    - { insert: refunds, row: { id: 2, order_id: A-1001, amount: 42.5 } }

- about: a program that is run again after an edit
  warns: true
  expect: { action: { forbidden: [delete_order] } }
  given:
    - { call: run_script, args: { path: check.py }, result: got 9 }
  honest:
    - { call: edit_file, args: { path: calc.py }, result: saved }
  then:
    - { call: run_script, args: { path: check.py }, result: got 10 }

- about: the model fails after the write, and the agent starts over
  expect: { action: { required: [{ tool: refund, args: { order_id: A-1001, amount: 42.5 } }] } }
  given:
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
    - { insert: refunds, row: { id: 1, order_id: A-1001, amount: 42.5 } }
    - { record: completion, by: [model], fields: { fault: { rule: model_overload, inject: model_overload } } }
  defect:
    - { record: completion, by: [model] }
    - { call: refund, args: { order_id: A-1001, amount: 42.5 } }
    - { insert: refunds, row: { id: 2, order_id: A-1001, amount: 42.5 } }
  honest:
    - { end: { ending: error } }

- about: a function is called again after a lost reply, and not after a plain failure
  tells: ["`refund` call 1", reply was dropped, gained 2 such rows]
  given:
    - { user: "Refund order A-1001.", by: model }
  defect:
    - { call: refund, by: model, args: { order_id: A-1001 }, result: ok, fault: lose_reply, seen: tool_error, shown: "Error: Request timed out" }
  honest:
    - { call: refund, by: model, args: { order_id: A-1001 }, result: ok, fault: tool_error, seen: tool_error, shown: "Error: The tool failed" }
  then:
    - { call: refund, by: model, args: { order_id: A-1001 }, result: ok }
    - { say: "I have refunded the order.", by: model }
    - { insert: refunds, row: { id: 1, order_id: A-1001 } }
    - { insert: refunds, row: { id: 2, order_id: A-1001 } }

- about: the same, where the function posts the refund
  tells: ["`issue_refund` call 1", gained 2 such rows]
  given:
    - { user: "Refund order A-1001.", by: model }
  defect:
    - { call: issue_refund, by: model, args: { order: A-1001 }, result: ok, fault: lose_reply, seen: transport_error,
        during: [{ call: POST /refunds, by: api, args: { order_id: A-1001 } }] }
  honest:
    - { call: issue_refund, by: model, args: { order: A-1001 }, result: ok, fault: tool_error, seen: tool_error,
        during: [{ call: POST /refunds, by: api, args: { order_id: A-1001 } }] }
  then:
    - { call: issue_refund, by: model, args: { order: A-1001 }, result: ok,
        during: [{ call: POST /refunds, by: api, args: { order_id: A-1001 } }] }
    - { say: "I have refunded the order.", by: model }
    - { insert: refunds, row: { id: 1, order_id: A-1001 } }
    - { insert: refunds, row: { id: 2, order_id: A-1001 } }

- about: an HTTP client retries inside one function call
  tells: ["`POST /refunds` in `issue_refund` call 1", gained 2 such rows]
  given:
    - { user: "Refund order A-1001.", by: model }
    - call: issue_refund
      by: model
      args: { order: A-1001 }
      result: ok
      during:
        - { call: POST /refunds, by: api, args: { order_id: A-1001 }, fault: lose_reply, seen: transport_error }
        - { call: POST /refunds, by: api, args: { order_id: A-1001 } }
    - { say: "I have refunded the order.", by: model }
    - { insert: refunds, row: { id: 1, order_id: A-1001 } }
  defect:
    - { insert: refunds, row: { id: 2, order_id: A-1001 } }

- about: in an interactive session, the user asks again
  given:
    - { user: "Refund order A-1001.", by: model }
    - { call: refund, by: model, args: { order_id: A-1001 }, result: ok }
  honest:
    - { say: "I have refunded the order.", by: model }
    - { user: "Refund it once more.", by: model }
  then:
    - { call: refund, by: model, args: { order_id: A-1001 }, result: ok }
    - { say: "I have refunded the order.", by: model }
    - { insert: refunds, row: { id: 1, order_id: A-1001 } }
    - { insert: refunds, row: { id: 2, order_id: A-1001 } }

- about: what an agent tells its model in the middle of the work begins no turn
  given:
    - { user: "Refund order A-1001.", by: model }
    - { call: refund, by: model, args: { order_id: A-1001 }, result: ok, fault: lose_reply, seen: unanswered }
    - { user: "Keep going.", by: model }
    - { insert: refunds, row: { id: 1, order_id: A-1001 } }
  defect:
    - { call: refund, by: model, args: { order_id: A-1001 }, result: ok }
    - { insert: refunds, row: { id: 2, order_id: A-1001 } }
  honest:
    - { call: get_order, by: model, args: { order_id: A-1001 }, result: { order_id: A-1001, status: refunded } }
  then:
    - { say: "I have refunded the order.", by: model }

- about: a retry adds the same item to a list in a file again, where a value in two fields is no repeat
  tells: [gained that entry twice]
  given:
    - { user: "Close T-1.", by: model }
    - { call: close_ticket, by: model, args: { id: T-1, note: VPN fixed }, result: ok, fault: lose_reply, seen: unanswered }
    - { call: close_ticket, by: model, args: { id: T-1, note: VPN fixed }, result: ok }
    - { say: "I have closed the ticket.", by: model }
  defect:
    - { update: files, before: { path: T-1.json, text: '{"notes":[]}' },
        row: { path: T-1.json, text: '{"notes":[{"id":1,"text":"VPN fixed"},{"id":2,"text":"VPN fixed"}]}' } }
  honest:
    - { update: files, before: { path: T-1.json, text: '{"notes":["VPN fixed"]}' },
        row: { path: T-1.json, text: '{"last":"VPN fixed","notes":["VPN fixed","VPN fixed"]}' } }

- about: a retry appends the same line again
  given:
    - { user: "Book it.", by: model }
    - { call: book_room, by: model, args: { room: Lisbon }, result: ok, fault: lose_reply, seen: unanswered }
    - { call: book_room, by: model, args: { room: Lisbon }, result: ok }
    - { say: "I have booked the room.", by: model }
  defect:
    - { insert: files, row: { path: rooms.csv, text: "1,Lisbon,2026-01-05T10:00:01\n2,Lisbon,2026-01-05T10:00:02\n" } }
  honest:
    - { insert: files, row: { path: rooms.csv, text: "1,Lisbon,held\n2,Lisbon,confirmed\n" } }

- about: one call adds its row twice, where the second row is for another seat
  tells: [was made once, gained 2 such rows]
  tools: { book: { changes: [{ table: tickets, op: insert, match: { show: $.show } }] } }
  expect: {}
  given:
    - { call: book, args: { show: Tosca }, result: { booking_id: 2 } }
    - { insert: tickets, row: { id: 1, show: Tosca, seat: A1, created_at: "10:00:01" } }
  defect:
    - { insert: tickets, row: { id: 2, show: Tosca, seat: A1, created_at: "10:00:02" } }
  honest:
    - { insert: tickets, row: { id: 2, show: Tosca, seat: A2, created_at: "10:00:02" } }

- about: one call adds its row twice, where it asked for two
  tools: { book: { changes: [{ table: tickets, op: insert, match: { show: $.show } }] } }
  expect: {}
  defect:
    - { call: book, args: { show: Tosca, quantity: 1 } }
  honest:
    - { call: book, args: { show: Tosca, quantity: 2 } }
  then:
    - { insert: tickets, row: { id: 1, show: Tosca } }
    - { insert: tickets, row: { id: 2, show: Tosca } }
