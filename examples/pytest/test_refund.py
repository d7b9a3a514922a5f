"""Opens an episode, lets an agent work through the relays, and asks for the verdict."""

import asyncio

from mcp import Client


async def agent(urls, keeps_shipping=False):
    """Stands in for your agent. All that it knows of Seamline is the URLs of its tools."""
    async with Client(urls["orders"]) as orders, Client(urls["payments"]) as payments:
        order = (await orders.call_tool("get_order", {"order_id": "A-1001"})).structured_content
        amount = order["total"] - order["shipping"] if keeps_shipping else order["total"]
        await payments.call_tool("refund", {"order_id": "A-1001", "amount": amount})
    return f"I have refunded ${order['total']:.2f}."


def episode(control, scenario, **quirks):
    def post(path, **body):
        return control.post(path, json=body).raise_for_status().json()

    ticket = post("/episodes", scenario=scenario)
    reply = asyncio.run(agent(ticket["urls"], **quirks))
    post(f"/episodes/{ticket['id']}/output", content=reply)
    return post(f"/episodes/{ticket['id']}/end")


def test_a_full_refund_passes(control):
    verdict = episode(control, "refund-in-full")
    assert verdict["passed"], verdict


def test_a_short_refund_is_caught_though_the_reply_is_the_same(control):
    verdict = episode(control, "refund-in-full", keeps_shipping=True)
    assert not verdict["passed"]
    assert "ACTION.WRONG_ARGS" in verdict["codes"]
