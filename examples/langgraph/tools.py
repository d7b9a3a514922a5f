"""A shop's MCP server over PostgreSQL. DATABASE_URL and TOOLS_PORT say where."""

# mypy: disable-error-code="import-not-found, misc, untyped-decorator"

import os
from pathlib import Path
from typing import Any

import psycopg
from mcp.server.fastmcp import FastMCP  # type: ignore[attr-defined, unused-ignore]  # moved in mcp 2
from psycopg.rows import dict_row
from starlette.requests import Request
from starlette.responses import Response

ORDER = """select id as order_id, status, total::float,
                  (select coalesce(sum(amount), 0)::float from refunds where order_id = orders.id) as refunded
           from orders where id = %s"""

server = FastMCP("shop", host="127.0.0.1", port=int(os.environ["TOOLS_PORT"]), log_level="WARNING")
database = psycopg.connect(os.environ["DATABASE_URL"], autocommit=True, row_factory=dict_row)


@server.tool()
def get_order(order_id: str) -> dict[str, Any]:
    """Look up an order, and how much of it has been refunded."""
    order: dict[str, Any] | None = database.execute(ORDER, [order_id]).fetchone()
    if order is None:
        raise ValueError(f"there is no order {order_id}")
    return order


@server.tool()
def refund(order_id: str, amount: float) -> dict[str, Any]:
    """Refund an amount on an order. Each call makes a refund."""
    database.execute("insert into refunds (order_id, amount) values (%s, %s)", [order_id, amount])
    order: dict[str, Any] = get_order(order_id)
    return order


@server.custom_route("/reset", methods=["POST"])
async def reset(_: Request) -> Response:
    database.execute(Path(__file__).with_name("seed.sql").read_bytes())
    return Response()


if __name__ == "__main__":
    server.run("streamable-http")
