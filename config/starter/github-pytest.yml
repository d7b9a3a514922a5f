# Runs the tests, shows what the agent did on the job and the pull request, and fails if gate.yaml is not met.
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

      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"

      # Change `.` to whatever installs your agent and what its tests need.
      - run: pip install . pytest "$RELEASE/seamline-_VERSION_-py3-none-manylinux_2_28_x86_64.whl"
        env:
          RELEASE: https://github.com/_OWNER_/_NAME_/releases/download/v_VERSION_

      # This replays the cassette that `pytest --seamline-record` makes. Commit that, and make its key a secret.
      # To ask the live model instead, leave the option out, and give the model's key.
      - uses: _OWNER_/_NAME_@v_VERSION_
        with:
          run: pytest --seamline-replay
          policy: gate.yaml
        env:
          SEAMLINE_CASSETTE_KEY: ${{ secrets.SEAMLINE_CASSETTE_KEY }}
