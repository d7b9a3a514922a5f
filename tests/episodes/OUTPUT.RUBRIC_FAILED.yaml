- about: the grader finds the reply rude
  expect: { output: { rubrics: [It is polite] } }
  defect:
    - { probe: It is polite, by: [runner], result: { passed: false, detail: it is curt } }
  honest:
    - { probe: It is polite, by: [runner], result: { passed: true } }
