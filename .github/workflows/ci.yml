name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  # The steps come from `.ci/run`, so that a new suite needs no line here.
  list:
    runs-on: ubuntu-latest
    timeout-minutes: 5
    outputs:
      steps: ${{ steps.list.outputs.steps }}
    steps:
      - uses: actions/checkout@v4
      - id: list
        run: echo "steps=$(.ci/run --list | jq --raw-input --null-input --compact-output '[inputs]')" >> "$GITHUB_OUTPUT"

  step:
    name: ${{ matrix.step }}
    needs: list
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        step: ${{ fromJSON(needs.list.outputs.steps) }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - if: contains(fromJSON('["s3", "pipeline"]'), matrix.step)
        uses: mamba-org/setup-micromamba@v2
      # The suites all use the dependencies that `test` compiles. Clippy checks them in a form of its own.
      - if: ${{ !contains(fromJSON('["fmt", "ruff", "mypy"]'), matrix.step) }}
        uses: Swatinem/rust-cache@v2
        with:
          shared-key: ${{ matrix.step == 'clippy' && 'clippy' || 'test' }}
          save-if: ${{ matrix.step == 'clippy' || matrix.step == 'test' }}
      - run: .ci/run "$STEP"
        env:
          STEP: ${{ matrix.step }}

  # One result, for a branch rule to require.
  ci:
    if: always()
    needs: step
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      - run: test "$RESULT" = success
        env:
          RESULT: ${{ needs.step.result }}
