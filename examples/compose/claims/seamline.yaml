# The sidecar: the agent's only way to its tools, and a witness of what they change.
version: 1
control: { listen: 0.0.0.0:7400, allowed_hosts: [sidecar-control] }

relays:
  tools: { protocol: mcp, listen: 0.0.0.0:7401, allowed_hosts: [sidecar], upstream: http://tools:8000/mcp }

state:
  db: { sqlite: /data/claims.db }
  letters: { files: /data/letters }
