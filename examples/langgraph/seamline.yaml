# A LangGraph agent, its MCP server and PostgreSQL. Set DATABASE_URL to a database whose tables may be overwritten.
version: 1

relays:
  tools: { protocol: mcp, upstream: "http://127.0.0.1:${TOOLS_PORT:-7431}/mcp" }
  spans: { protocol: otlp }

state:
  db: { postgres: "${DATABASE_URL}" }

agent:
  # Only the two URLs lead the agent through Seamline. The short delay spares each episode a wait for its spans.
  start: |
    TOOLS_PORT=${TOOLS_PORT:-7431} python tools.py &
    export MCP_URL="$SEAMLINE_URL_TOOLS" OTEL_EXPORTER_OTLP_ENDPOINT="$SEAMLINE_URL_SPANS" OTEL_BSP_SCHEDULE_DELAY=50
    AGENT_PORT=${AGENT_PORT:-7430} python agent.py
  http:
    url: http://127.0.0.1:${AGENT_PORT:-7430}/tasks
    extract: { output: $.reply }
  reset: http://127.0.0.1:${TOOLS_PORT:-7431}/reset
  timeout: 30s
