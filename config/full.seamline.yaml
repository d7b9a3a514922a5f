# yaml-language-server: $schema=seamline.schema.json
# Every section. Paths start from this file's folder, and ${NAME} comes from the environment or the nearest .env.
version: 1
evidence: evidence
durability: written                      # or synced: on the disk before a call is forwarded
segment_bytes: 67108864                  # a full segment of the log is compressed; 4096 to 268435456
# ship: { to: s3://evidence/nightly, every: 1m }   # copies it to object storage; see docs/object-storage.md
retain: { max_age: 30d, max_size: 10GB } # `seamline up` deletes the oldest streams; see docs/traffic.md
# catalog: catalog.yaml                  # what the control API judges by

control: { listen: 127.0.0.1:7400 }
peers: [http://billing-sidecar:7400]     # episodes and faults reach these too, and their streams are copied here

relays:
  tools:
    protocol: mcp
    listen: 127.0.0.1:7401
    upstream: http://127.0.0.1:9000/mcp
  payments:
    protocol: rest
    listen: 127.0.0.1:7402
    upstream: https://payments.example/v2
    optional: true                       # some runs never need it, so no traffic is no sign of a bypass
    # openapi: payments.yaml             # names calls by operationId
  billing:                               # an a2a relay's name is the agent's
    protocol: a2a
    listen: 127.0.0.1:7403
    upstream: http://127.0.0.1:9001
    from: desk                           # who sends through it, where tokens do not say
    advertise: http://sidecar:7403       # what agent cards should say, if not the address that was dialled
    # tls: { cert: relay.crt, key: relay.key }
  spans: { protocol: otlp, listen: 127.0.0.1:4318 }
  openai:
    protocol: model
    upstream: https://api.openai.com/v1
    guard: false                         # true has a false reply put right; so does { contract: FILE }

state:
  db:
    postgres: ${DATABASE_URL}
    ignore: [checkpoint*, audit_log]     # bookkeeping that changes by itself
    ignore_columns: [updated_at]
  letters: { files: out/letters }
  repo: { git: . }
  crm:
    http: https://crm.example/api/tickets
    headers: { Authorization: "Bearer ${CRM_TOKEN}" }

identity:
  secret: ${JWT_SECRET}                  # or `jwks`, a file or URL; or `key`, a PEM file
  issuer: https://id.example
  audience: tools
  required: true                         # a call with no token is a finding
  # token_command: ./get-token.sh        # for a real issuer: prints a token for $SEAMLINE_SUBJECT

mask:
  rules: { policy: 'POL-\d{8}' }
  keep: [$.args.invoice_phone]

faults: []                               # for all traffic; a scenario's own go in the catalog

enforce: { max_calls: 200, max_time: 10m }  # refuse calls past these; also `contract: FILE`

wait:
  calls: 5s                              # for calls in flight when a turn ends
  spans: 7s                              # for the exporter's next batch
  settle: 0s                             # set it if tools write after they have answered

agent:
  http:
    url: http://127.0.0.1:8000/tasks
    body: { message: "{{input}}", thread: "{{episode}}" }
    extract: { output: $.reply, intent: $.intent, trace: $.steps }
  reset: ./reset-db.sh
  timeout: 60s

grader: { url: http://127.0.0.1:11434/v1, model: my-model }   # for `rubrics`, `calibrate` and `annotate`
