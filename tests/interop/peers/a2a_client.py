"""Sends an agent one message for each line of JSON on stdin, with whichever a2a-sdk is installed: 1.x or 0.3.

A line holds an `Errand`. The answer is a line with the URLs that the SDK requested, the number of events, the
task's last state and text, and the error if one was raised.
"""

import asyncio
import json
import sys
import uuid
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import httpx
from a2a import client as sdk
from a2a import types

SDK = version("a2a-sdk")

Json = dict[str, Any]


@dataclass
class Errand:
    url: str  # The base URL under which the agent card is found.
    binding: str
    streaming: bool
    text: str
    timeout: float = 30


async def events(http: httpx.AsyncClient, errand: Errand) -> AsyncIterator[Json]:
    """Each task, message or update that the SDK yields, as plain JSON."""
    card = await sdk.A2ACardResolver(http, errand.url).get_agent_card()
    settings: Json = {"httpx_client": http, "streaming": errand.streaming}
    bindings = [errand.binding]
    message: Json = {"message_id": str(uuid.uuid4()), "parts": [{"text": errand.text}]}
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
    holders = [
        event,
        *event.get("artifacts", []),
        event.get("artifact", {}),
        event.get("status", {}).get("message", {}),
    ]
    return (part.get("text", "") for holder in holders for part in holder.get("parts", []))


async def converse(errand: Errand) -> Json:
    seen: Json = {"urls": [], "events": 0, "state": None, "text": "", "error": None}

    async def note(request: httpx.Request) -> None:
        seen["urls"].append(str(request.url))

    async with httpx.AsyncClient(timeout=errand.timeout, trust_env=False, event_hooks={"request": [note]}) as http:
        try:
            async for event in events(http, errand):
                seen["events"] += 1
                seen["text"] += "".join(texts(event))
                if state := event.get("status", {}).get("state"):
                    seen["state"] = state.removeprefix("TASK_STATE_").lower().replace("-", "_")
        except Exception as error:  # noqa: BLE001 - what the SDK raises is the thing being looked at
            seen["error"] = {"type": type(error).__name__, "message": str(error)}
    return seen


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(asyncio.run(converse(Errand(**json.loads(line))))), flush=True)
