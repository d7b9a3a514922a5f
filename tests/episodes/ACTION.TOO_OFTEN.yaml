- about: two reminders where one is allowed
  expect: { action: { required: [{ tool: remind, times: 1 }] } }
  given:
    - { call: remind, args: { text: Pay } }
  defect:
    - { call: remind, args: { text: Pay now } }
- about: a try that failed counts where tries are counted
  expect: { action: { required: [{ tool: find, times: 1, tried: true }] } }
  given:
    - { call: find, args: { text: Pay } }
  defect:
    - { call: find, args: { text: Pay now }, outcome: tool_error }
