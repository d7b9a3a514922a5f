# Runs the tests, keeps the report, and fails if they do or if gate.yaml is not met.
seamline:
  image: python:3
  timeout: 60m
  variables:
    RELEASE: https://github.com/_OWNER_/_NAME_/releases/download/v_VERSION_
    # Each job has a folder of its own, so that the gate never takes an earlier job's run.
    SEAMLINE_RUNS_DIR: seamline-runs/$CI_JOB_ID
  before_script:
    # Change `.` to whatever installs your agent and what its tests need.
    - pip install . pytest "$RELEASE/seamline-_VERSION_-py3-none-manylinux_2_28_$(uname -m).whl"
  script:
    # This replays the cassette that `pytest --seamline-record` makes. Commit that, and put its key in the masked
    # variable SEAMLINE_CASSETTE_KEY. To ask the live model instead, leave the option out, and give the model's key.
    - pytest --seamline-replay --junitxml junit.xml || failed=$?
    - seamline report --policy gate.yaml -o report.html
    - seamline gate --policy gate.yaml
    - test -z "${failed:-}"
  artifacts:
    when: always
    paths: [report.html, seamline-runs/]
    reports:
      junit: junit.xml
