# Plays the catalog, keeps the report, and fails if the gate does.
seamline:
  image: rust:1
  timeout: 60m
  script:
    - cargo install --locked --git "${INSTALL_SEAMLINE_FROM:?set it to a git URL}" seamline
    # Start your agent and its tools here, unless `agent.start` in seamline.yaml does.
    # Exit code 1 says that an episode did not pass. Whether that matters is for the gate to say.
    - seamline run catalog.yaml --repeats 5 --faults all || [ $? -eq 1 ]
    - seamline report --policy gate.yaml -o report.html
    - seamline junit -o junit.xml || [ $? -eq 1 ]
    - seamline gate --policy gate.yaml
  artifacts:
    when: always
    paths: [report.html, runs/]
    reports:
      junit: junit.xml
