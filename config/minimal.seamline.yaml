# yaml-language-server: $schema=seamline.schema.json
# One tool server and its database, for `seamline run` or for tests that use the control API.
version: 1

control: { listen: 127.0.0.1:7400 }      # needs SEAMLINE_CONTROL_TOKEN, in the environment or in .env

relays:
  # Point the agent at http://127.0.0.1:7401/mcp instead of the upstream.
  tools: { protocol: mcp, listen: 127.0.0.1:7401, upstream: http://127.0.0.1:9000/mcp }

state:
  db: { sqlite: shop.db }

agent:
  http: { url: http://127.0.0.1:8000/tasks, extract: { output: $.reply } }
  reset: ./reset-db.sh                   # before each episode
