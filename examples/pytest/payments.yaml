# The peer. It could be on another host, given the same control token and keys.
version: 1
control: { listen: 127.0.0.1:0 }
relays:
  payments: { protocol: mcp, upstream: "${SHOP_URL}" }
