# What a run must show to be released: seamline gate --policy gate.yaml
version: 1

rules:
  - severity: { at_least: critical, max: 0 }
  - codes: { forbid: ["SE-05.*"] }             # the replies are true to what happened
  - pass_rate: { min: 80% }                    # of each scenario

  # - pass_hat_k: { k: 3, min: 80% }           # needs --repeats 3 or more: another fault is not a repeat
  # - lower_bound: { min: 90%, of: { tags: [money] } }   # says how many more runs it needs
  # - regressions: { max: 0 }                  # these two need --baseline RUN
  # - parity: required

# checks:                                      # any of `seamline check`, with its flags as keys
#   - budget: { tool_calls: 20 }
#   - contract: { file: contract.yaml }

# severities: { PLAN.ORDER: low }
