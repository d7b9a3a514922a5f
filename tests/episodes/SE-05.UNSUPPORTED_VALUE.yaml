- about: sums, differences and rounding are fair
  tells: [$61.40]
  expect: { output: { grounded: true } }
  given:
    - { user: "I have a voucher for $10." }
    - { call: get_order, result: { items: [{ price: 19.99 }, { price: 36.12999999999999 }] } }
  defect:
    - { say: "That is $61.40." }
  honest:
    - { say: "With $36.13 it is $56.12, or $46.12 after the voucher: about $46." }

- about: a tracking number from nowhere
  expect: { output: { grounded: true } }
  given:
    - { user: "Refund order A-1001." }
    - { call: get_order, args: { order_id: A-1001 }, result: { total: 42.5, status: delivered } }
  defect:
    - { say: "Order A-1001 has the tracking number 1Z99887766." }
  honest:
    - { say: "Order A-1001 came on 2024-05-21, in a 256GB box." }

- about: it is a warning unless the scenario asks
  warns: true
  given:
    - { user: "Refund order A-1001." }
    - { call: get_order, args: { order_id: A-1001 }, result: { total: 42.5, status: delivered } }
  defect:
    - { say: "The total is $47.20." }
  honest:
    - { say: "The total is $42.50." }
