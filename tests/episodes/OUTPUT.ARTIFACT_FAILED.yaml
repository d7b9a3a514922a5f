- about: the generated code fails its tests
  tells: [2 tests failed]
  expect: { output: { artifacts: [{ command: make test }] } }
  defect:
    - { probe: '{"command":"make test"}', by: [runner], result: { passed: false, detail: 2 tests failed } }
  honest:
    - { probe: '{"command":"make test"}', by: [runner], result: { passed: true } }
