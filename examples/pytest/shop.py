"""Stands in for your tool servers."""

import socket
import sys

import uvicorn
from mcp.server.mcpserver import MCPServer

shop = MCPServer("shop", log_level="WARNING")


@shop.tool()
def get_order(order_id: str) -> dict[str, float]:
    return {"total": 42.5, "shipping": 4.5}


@shop.tool()
def refund(order_id: str, amount: float) -> str:
    return f"Refunded {amount:.2f} for {order_id}."


if __name__ == "__main__":
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"shop: listening on http://127.0.0.1:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
    uvicorn.Server(uvicorn.Config(shop.streamable_http_app(), log_level="warning")).run([listener])
