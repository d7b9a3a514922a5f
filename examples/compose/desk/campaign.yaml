# The runner. It issues each episode's token, and the three sidecars verify what is handed on.
version: 1
peers: [http://desk-sidecar:7400, http://accounts-sidecar:7400, http://billing-sidecar:7400]
identity: { secret: for-this-example-only-and-known-to-all, issuer: quillon, audience: desk, required: true }

agent:
  a2a:
    url: http://desk-agent:8000
    extract: { intent: $.intent, trace: $.steps }
  reset: http://desk-tools:8000/reset
  timeout: 30s
