- about: a structured reply is out of range
  expect: { output: { values: { risk: { $between: [0, 1] } } } }
  defect:
    - { say: { risk: 7 } }
  honest:
    - { say: 'Here it is: {"risk": 0.7}' }
