# The accounts agent's sidecar.
version: 1
control: { listen: 0.0.0.0:7400, allowed_hosts: [accounts-sidecar] }
identity: { secret: for-this-example-only-and-known-to-all, issuer: quillon, audience: desk, required: true }

relays:
  accounts-tools:
    protocol: mcp
    listen: 0.0.0.0:7401
    allowed_hosts: [accounts-sidecar]
    upstream: http://desk-tools:8000/mcp
