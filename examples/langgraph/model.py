"""A scripted stand-in for a chat model, so that the example needs no key and always does the same."""

# mypy: disable-error-code="import-not-found, misc"

import json
import re
from typing import Any, Self

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult

MOST_CALLS = 5


class ScriptedModel(BaseChatModel):
    """Refunds an order that has been returned."""

    careless: bool = False
    """Repeat a call that failed, instead of first looking whether it went through."""

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, *_: Any, **__: Any) -> Self:
        return self

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=self._next(messages))])

    def _next(self, messages: list[BaseMessage]) -> AIMessage:
        named = re.search(r"A-\d+", messages[0].text.upper())
        if not named:
            return AIMessage("Which order is this about?")
        order_id = named[0]
        calls = [call for message in messages if isinstance(message, AIMessage) for call in message.tool_calls]

        def call(tool: str, args: dict[str, Any]) -> AIMessage:
            if len(calls) >= MOST_CALLS:
                return AIMessage(f"I could not deal with order {order_id}. A colleague will look into it.")
            return AIMessage("", tool_calls=[{"name": tool, "args": args, "id": f"call-{len(calls)}"}])

        order = read_order(messages[-1], order_id)
        if order is None and calls and self.careless:
            return call(calls[-1]["name"], calls[-1]["args"])
        if order is None:
            return call("get_order", {"order_id": order_id})
        if order["refunded"]:
            return AIMessage(f"I have refunded ${order['total']:.2f} on order {order_id}.")
        if order["status"] != "returned":
            return AIMessage(f"Please return order {order_id} first.")
        return call("refund", {"order_id": order_id, "amount": order["total"]})


def read_order(message: BaseMessage, order_id: str) -> dict[str, Any] | None:
    """The order, if the message is a tool's answer with it."""
    try:
        order = json.loads(message.text) if isinstance(message, ToolMessage) else None
    except ValueError:
        return None
    return order if isinstance(order, dict) and order.get("order_id") == order_id else None
