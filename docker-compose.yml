# The example systems, each part in a container of its own. docs/deploy.md explains them.
#
#   docker compose run --rm campaign                        the claims agent; exits with the verdict's code
#   docker compose --profile desk run --rm desk-campaign    the desk's three agents, with a sidecar each
#   docker compose --profile desk down                      keeps the keys, the evidence and the runs
#   DEFECT=blind-retry docker compose run --rm campaign     after `down`: the claims agent, made careless

x-seamline: &seamline
  build: { context: ., args: [RUST_IMAGE, BASE_IMAGE, CARGO_PROFILE] } # each may be set in the environment
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

# Agents get no volume, so they can read neither keys nor evidence.
x-agent: &agent
  <<: *seamline
  user: "65534:65534"
  environment:
    SEAMLINE_DEFECT: ${DEFECT:-}
    SEAMLINE_ALLOW_REMOTE: "true"
    SEAMLINE_LISTEN: 0.0.0.0:8000
  healthcheck: { test: [CMD, seamline, health, "tcp://127.0.0.1:8000"], interval: 2s, retries: 15 }

x-tools: &tools
  <<: *agent
  user: "10001:10001"

x-sidecar: &sidecar
  <<: *seamline
  working_dir: /mesh
  restart: unless-stopped

x-campaign: &campaign
  <<: *seamline
  command: run catalog.yaml --faults all
  healthcheck: { disable: true }

x-ready: &ready { condition: service_healthy }

services:
  # agent --front--> sidecar --back--> tools
  agent:
    <<: *agent
    command: example claims agent --relay tools=http://sidecar:7401/mcp
    networks: [front]

  sidecar:
    <<: *sidecar
    volumes: [./examples/compose/claims:/mesh:ro, keys:/keys, evidence:/evidence, claims-data:/data:ro]
    networks: { front: {}, back: {}, control: { aliases: [sidecar-control] } }
    depends_on: { tools: *ready }

  tools:
    <<: *tools
    command: example claims tools --data /data
    volumes: [claims-data:/data]
    networks: [back]

  campaign:
    <<: *campaign
    volumes:
      - ./examples/compose/claims/campaign.yaml:/seamline.yaml:ro
      - ./examples/systems/claims/catalog.yaml:/catalog.yaml:ro
      - keys:/keys:ro
      - runs:/runs
      - claims-data:/data:ro # the catalog checks the letters
    networks: [front, back, control]
    depends_on: { agent: *ready, sidecar: *ready }

  # Each of the desk's agents calls out through its own sidecar alone.
  desk-agent:
    <<: *agent
    profiles: [desk]
    command: example desk agent --relay accounts=http://desk-sidecar:7401 --relay billing=http://desk-sidecar:7402
    networks: [desk]

  desk-sidecar:
    <<: *sidecar
    profiles: [desk]
    environment: { SEAMLINE_CONFIG: desk.yaml }
    volumes: [./examples/compose/desk:/mesh:ro, keys:/keys, evidence:/evidence]
    networks: [desk, accounts, billing]
    depends_on: { accounts: *ready, billing: *ready }

  accounts:
    <<: *agent
    profiles: [desk]
    command: example desk accounts --relay tools=http://accounts-sidecar:7401/mcp
    networks: [accounts]

  accounts-sidecar:
    <<: *sidecar
    profiles: [desk]
    environment: { SEAMLINE_CONFIG: accounts.yaml }
    volumes: [./examples/compose/desk:/mesh:ro, keys:/keys, evidence:/evidence]
    networks: [accounts, desk-back]
    depends_on: { desk-tools: *ready }

  billing:
    <<: *agent
    profiles: [desk]
    command: example desk billing --relay tools=http://billing-sidecar:7401/mcp
    networks: [billing]

  billing-sidecar:
    <<: *sidecar
    profiles: [desk]
    environment: { SEAMLINE_CONFIG: billing.yaml }
    volumes: [./examples/compose/desk:/mesh:ro, keys:/keys, evidence:/evidence, desk-data:/data:ro]
    networks: [billing, desk-back]
    depends_on: { desk-tools: *ready }

  desk-tools:
    <<: *tools
    profiles: [desk]
    command: example desk tools --data /data
    volumes: [desk-data:/data]
    networks: [desk-back]

  desk-campaign:
    <<: *campaign
    profiles: [desk]
    volumes:
      - ./examples/compose/desk/campaign.yaml:/seamline.yaml:ro
      - ./examples/systems/desk/catalog.yaml:/catalog.yaml:ro
      - keys:/keys:ro
      - runs:/runs
    networks: [desk, desk-back]
    depends_on: { desk-agent: *ready, desk-sidecar: *ready, accounts-sidecar: *ready, billing-sidecar: *ready }

# None leads out of the engine, and no port is published.
networks:
  front: { internal: true }
  back: { internal: true }
  control: { internal: true }
  desk: { internal: true }
  accounts: { internal: true }
  billing: { internal: true }
  desk-back: { internal: true }

volumes:
  keys:
  evidence:
  runs:
  claims-data:
  desk-data:
