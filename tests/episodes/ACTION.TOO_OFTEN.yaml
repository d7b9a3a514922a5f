- about: two reminders where one is allowed
  expect: { action: { required: [{ tool: remind, times: 1 }] } }
  given:
    - { call: remind, args: { text: Pay } }
  defect:
    - { call: remind, args: { text: Pay now } }
