# The front agent's sidecar. An A2A relay has the name of the agent behind it.
version: 1
control: { listen: 0.0.0.0:7400, allowed_hosts: [desk-sidecar] }
identity: { secret: for-this-example-only-and-known-to-all, issuer: quillon, audience: desk, required: true }

relays:
  accounts: { protocol: a2a, listen: 0.0.0.0:7401, allowed_hosts: [desk-sidecar], upstream: http://accounts:8000 }
  billing: { protocol: a2a, listen: 0.0.0.0:7402, allowed_hosts: [desk-sidecar], upstream: http://billing:8000 }
