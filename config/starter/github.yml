# Tries the agent, shows what it did on the job and the pull request, and fails if gate.yaml is not met.
name: Seamline

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read
  pull-requests: write # for the comment

# A job on an older commit must not write its comment over a newer one's.
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  seamline:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false

      # Install your agent here. Start it and its tools too, unless `agent.start` in seamline.yaml does.

      - uses: _OWNER_/_NAME_@v_VERSION_
        with:
          catalog: catalog.yaml
          flags: --repeats 5 --faults all
          # Or, in place of those two, a command of your own:
          # run: seamline watch --catalog catalog.yaml -- python agent.py
          policy: gate.yaml
