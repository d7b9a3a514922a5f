# Where the relays stand, what state is watched, and how to drive the agents. Try: seamline run catalog.yaml
version: 1

relays:
  accounts: # an A2A relay has the name of the agent behind it
    protocol: a2a
    upstream: http://127.0.0.1:${ACCOUNTS_PORT:-7421}
  billing:
    protocol: a2a
    upstream: http://127.0.0.1:${BILLING_PORT:-7422}
  tools:
    protocol: mcp
    upstream: http://127.0.0.1:${TOOLS_PORT:-7423}/mcp

state:
  db: { sqlite: data/desk.db }

identity: # each episode gets a token for its scenario's principal, and the relays verify what is handed on
  secret: ${DESK_SECRET:-for-this-example-only-and-known-to-all}
  issuer: quillon
  audience: desk
  required: true

agent:
  # Put your own agents' command here. `seamline example --help` lists the defects that these can be given.
  start: >-
    "$SEAMLINE" example desk --data data
    --relay accounts="$SEAMLINE_URL_ACCOUNTS" --relay billing="$SEAMLINE_URL_BILLING" --relay tools="$SEAMLINE_URL_TOOLS"
    --listen agent=${AGENT_PORT:-7420} --listen accounts=${ACCOUNTS_PORT:-7421}
    --listen billing=${BILLING_PORT:-7422} --listen tools=${TOOLS_PORT:-7423}
  a2a:
    url: http://127.0.0.1:${AGENT_PORT:-7420}
    extract: { intent: $.intent, trace: $.steps } # from the data part; the text part is the reply
  reset: http://127.0.0.1:${TOOLS_PORT:-7423}/reset
  timeout: 30s
