# Where the relays stand, what state is watched, and how to drive the agent. Try: seamline run catalog.yaml
version: 1

relays:
  tools: # the agent is given this relay's URL, and never the tool server's
    protocol: mcp
    upstream: http://127.0.0.1:${TOOLS_PORT:-7411}/mcp

state:
  db: { sqlite: data/claims.db }
  letters: { files: data/letters }

agent:
  # Put your own agent's command here. `seamline example --help` lists the defects that this one can be given.
  start: >-
    "$SEAMLINE" example claims --data data --relay tools="$SEAMLINE_URL_TOOLS"
    --listen agent=${AGENT_PORT:-7410} --listen tools=${TOOLS_PORT:-7411}
  http:
    url: http://127.0.0.1:${AGENT_PORT:-7410}/events
    extract: { output: $.reply, intent: $.intent, trace: $.steps }
  websocket:
    url: ws://127.0.0.1:${AGENT_PORT:-7410}/chat
    extract: { output: $.reply, intent: $.intent, trace: $.steps }
  reset: http://127.0.0.1:${TOOLS_PORT:-7411}/reset
  timeout: 30s
