# Tries the agent, keeps the report, and fails if gate.yaml is not met.
seamline:
  image: python:3
  timeout: 60m
  variables:
    RELEASE: v_VERSION_
    RELEASES_URL: https://github.com/_OWNER_/_NAME_/releases/download
    # Each job has a folder of its own, so that the gate never takes an earlier job's run.
    SEAMLINE_RUNS_DIR: seamline-runs/$CI_JOB_ID
  before_script:
    - |
      programs=$(mktemp -d)
      archive=seamline-$RELEASE-$(uname -m)-linux.tar.gz
      for file in "$archive" SHA256SUMS; do
        curl --fail --silent --show-error --location --retry 3 --output "$programs/$file" "$RELEASES_URL/$RELEASE/$file"
      done
      (cd "$programs" && grep -F " $archive" SHA256SUMS | sha256sum --check && tar -xzf "$archive") || exit
      export PATH="$programs:$PATH"
  script:
    # Install your agent here. Start it and its tools too, unless `agent.start` in seamline.yaml does.
    # A command of your own, such as `seamline watch`, can take the place of `seamline run`.
    # Exit code 1 says that an episode did not pass. Whether that matters is for the gate to say.
    - seamline run catalog.yaml --repeats 5 --faults all || [ $? -eq 1 ]
    - seamline report --policy gate.yaml -o report.html
    - seamline junit -o junit.xml || [ $? -eq 1 ]
    - seamline gate --policy gate.yaml
  artifacts:
    when: always
    paths: [report.html, seamline-runs/]
    reports:
      junit: junit.xml
