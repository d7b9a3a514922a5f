- about: a call may belong to this episode or another
  stage: action
  expect: { action: { forbidden: [delete_order] } }
  given:
    - { call: get_order, args: { order_id: A-1001 }, result: { total: 42.5, status: delivered } }
  defect:
    - { call: get_policy, fields: { disputed: [episode] } }
  honest:
    - { call: get_policy }
