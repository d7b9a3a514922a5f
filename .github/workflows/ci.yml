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
      - uses: actions/checkout@v7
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
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - if: contains(fromJSON('["s3", "pipeline"]'), matrix.step)
        uses: mamba-org/setup-micromamba@v3
      # The suites all use the dependencies that `test` compiles. Clippy checks them in a form of its own.
      - if: ${{ !contains(fromJSON('["fmt", "ruff", "mypy"]'), matrix.step) }}
        uses: Swatinem/rust-cache@v2
        with:
          shared-key: ${{ matrix.step == 'clippy' && 'clippy' || 'test' }}
          save-if: ${{ matrix.step == 'clippy' || matrix.step == 'test' }}
      - run: .ci/run "$STEP"
        env:
          STEP: ${{ matrix.step }}

  # The other suites install Debian's packages, so macOS gets the Rust tests.
  macos:
    runs-on: macos-26
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: Swatinem/rust-cache@v2
      # The tests open more files at once than the 256 that macOS starts with.
      - run: ulimit -n 8192 && cargo test --locked --all-features --no-fail-fast
        env:
          CARGO_PROFILE_DEV_DEBUG: "0"

  # One result for Linux, for a branch rule to require.
  ci:
    if: always()
    needs: step
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      - run: test "$RESULT" = success
        env:
          RESULT: ${{ needs.step.result }}
