"""A shop built on the MCP SDK 2.x, which serves every revision. Each refund is appended to a file."""

import argparse
import socket
from pathlib import Path
from typing import Annotated

import uvicorn
from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel


class Order(BaseModel):
    order_id: str
    status: str


class Reason(BaseModel):
    reason: str


def ask_why(order_id: str) -> Elicit[Reason]:
    return Elicit(f"Why cancel {order_id}?", Reason)


def shop(refunds: Path) -> MCPServer:
    server = MCPServer("shop", log_level="ERROR")

    @server.tool()
    async def get_order(order_id: str, context: Context) -> Order:
        await context.report_progress(1, 2, "looking")
        if order_id != "A-1001":
            raise ToolError(f"there is no order {order_id}")
        return Order(order_id=order_id, status="shipped to zoë@example.com")

    @server.tool()
    def cancel_order(order_id: str, answer: Annotated[Reason, Resolve(ask_why)]) -> Order:
        return Order(order_id=order_id, status=f"cancelled: {answer.reason}")

    @server.tool()
    def refund(order_id: str) -> Order:
        with refunds.open("a", encoding="utf-8") as ledger:
            print(order_id, file=ledger)
        return Order(order_id=order_id, status="refunded")

    return server


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transport", choices=["stdio", "streamable", "sse"])
    parser.add_argument("refunds", type=Path, help="the file that refunds are appended to")
    options = parser.parse_args()

    server = shop(options.refunds)
    if options.transport == "stdio":
        server.run()
        return
    app, path = (server.sse_app(), "/sse") if options.transport == "sse" else (server.streamable_http_app(), "/mcp")
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"listening on http://127.0.0.1:{listener.getsockname()[1]}{path}", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1)).run([listener])


if __name__ == "__main__":
    main()
