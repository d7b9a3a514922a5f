# Plays the catalog, keeps the report, and fails if the gate does.
name: Seamline

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  seamline:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4

      - name: Install Seamline
        env:
          SOURCE: ${{ vars.INSTALL_SEAMLINE_FROM }}
        run: cargo install --locked --git "${SOURCE:?set the variable INSTALL_SEAMLINE_FROM to a git URL}" seamline

      # Start your agent and its tools here, unless `agent.start` in seamline.yaml does.

      # Exit code 1 says that an episode did not pass. Whether that matters is for the gate to say.
      - name: Run
        run: seamline run catalog.yaml --repeats 5 --faults all || [ $? -eq 1 ]

      - name: Report
        run: |
          seamline report --policy gate.yaml -o report.html
          seamline junit -o junit.xml || [ $? -eq 1 ]

      - uses: actions/upload-artifact@v4
        with:
          name: seamline
          path: |
            report.html
            junit.xml
            runs/

      - name: Gate
        run: seamline gate --policy gate.yaml
