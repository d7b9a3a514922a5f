- about: the reply has another amount
  expect: { output: { mentions: ["1042.50"] } }
  defect:
    - { say: "Well, it comes to 1,142.50." }
  honest:
    - { say: "Well, it comes to 1,042.5." }
