# The sidecar that the test talks to. It passes episodes on to its peer, fetches the peer's evidence, and judges.
version: 1
catalog: catalog.yaml
control: { listen: 127.0.0.1:0 }
relays:
  orders: { protocol: mcp, upstream: "${SHOP_URL}" }
peers: ["${PAYMENTS_CONTROL_URL}"]
