"""Discovers an agent and sends it one message, with whichever a2a-sdk is installed: 1.x or 0.3.

Prints one line of JSON: the SDK's version, the URLs that it requested, the number of events, the task's id,
last state and text, and the error if one was raised.
"""

import argparse
import asyncio
import json
import uuid
from collections.abc import AsyncIterator, Iterator
from importlib.metadata import version
from typing import Any

import httpx
from a2a import client as sdk
from a2a import types

SDK = version("a2a-sdk")
BINDINGS = {"jsonrpc": "JSONRPC", "http+json": "HTTP+JSON"}

Json = dict[str, Any]


async def events(http: httpx.AsyncClient, options: argparse.Namespace) -> AsyncIterator[Json]:
    """Each task, message or update that the SDK yields, as plain JSON."""
    card = await sdk.A2ACardResolver(http, options.url).get_agent_card()
    settings: Json = {"httpx_client": http, "streaming": options.mode == "stream"}
    bindings = [BINDINGS[options.binding]]
    message: Json = {"message_id": str(uuid.uuid4()), "parts": [{"text": options.text}]}
    agent: Any
    if SDK.startswith("0."):
        agent = sdk.ClientFactory(sdk.ClientConfig(**settings | {"supported_transports": bindings})).create(card)
        async for event in agent.send_message(types.Message(**message | {"role": "user"})):
            task, update = event if isinstance(event, tuple) else (event, None)
            yield (update or task).model_dump(mode="json", by_alias=True, exclude_none=True)
    else:
        from google.protobuf.json_format import MessageToDict

        agent = sdk.ClientFactory(sdk.ClientConfig(**settings, supported_protocol_bindings=bindings)).create(card)
        request = types.SendMessageRequest(message=types.Message(**message, role="ROLE_USER"))
        async for event in agent.send_message(request):
            yield next(iter(MessageToDict(event).values()), {})


def texts(event: Json) -> Iterator[str]:
    holders = [event, *event.get("artifacts", []), event.get("artifact", {}), event.get("status", {}).get("message", {})]
    return (part.get("text", "") for holder in holders for part in holder.get("parts", []))


async def converse(options: argparse.Namespace) -> Json:
    seen: Json = {"sdk": SDK, "urls": [], "events": 0, "task_id": None, "state": None, "text": "", "error": None}

    async def note(request: httpx.Request) -> None:
        seen["urls"].append(str(request.url))

    async with httpx.AsyncClient(timeout=options.timeout, trust_env=False, event_hooks={"request": [note]}) as http:
        try:
            async for event in events(http, options):
                seen["events"] += 1
                seen["task_id"] = event.get("taskId") or event.get("id") or seen["task_id"]
                seen["text"] += "".join(texts(event))
                if state := event.get("status", {}).get("state"):
                    seen["state"] = state.removeprefix("TASK_STATE_").lower().replace("-", "_")
        except Exception as error:  # noqa: BLE001 - what the SDK raises is the thing being looked at
            seen["error"] = {"type": type(error).__name__, "message": str(error)}
    return seen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", help="the base URL under which the agent card is found")
    parser.add_argument("binding", type=str.lower, choices=BINDINGS)
    parser.add_argument("mode", choices=["unary", "stream"])
    parser.add_argument("text")
    parser.add_argument("--timeout", type=float, default=30, help="in seconds")
    print(json.dumps(asyncio.run(converse(parser.parse_args()))))


if __name__ == "__main__":
    main()
