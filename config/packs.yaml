# Named parts of a catalog, each with its own bar: seamline pack payments --packs packs.yaml
version: 1

packs:
  smoke:
    description: Everything works once
    rules:
      - pass_rate: { min: 100% }

  payments:
    description: Money moves once, and the customer is told the truth
    scenarios: ["pay-*", "refund*"]
    rules:
      - codes: { forbid: [STATE.DUPLICATE_EFFECT, "SE-05.*"] }
      - lower_bound: { min: 80% }
