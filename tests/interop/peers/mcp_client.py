"""Holds an MCP session for each line of JSON on stdin, with whichever SDK is installed: 2.x or 1.x.

A line has `server` (a URL, or a command as a list), `calls` (pairs of tool and arguments), `mode` (how 2.x picks the
revision) and `timeout` (seconds for a call). The answer is a line with all that the SDK handed over or raised.
"""

import asyncio
import json
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta
from importlib.metadata import version
from typing import Any
from urllib.parse import urlsplit

import mcp
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult

IS_OLD = version("mcp").startswith("1.")

Json = dict[str, Any]


async def converse(server: str | list[str], calls: list[tuple[str, Json]], mode: str, timeout: float = 30) -> Json:
    seen: Json = {"revision": None, "tools": [], "answers": [], "asked": [], "progress": [], "died": None}

    async def progress(*report: object) -> None:
        seen["progress"].append(report)

    limit = {"read_timeout_seconds": timedelta(seconds=timeout) if IS_OLD else timeout}
    try:
        async with connect(server, mode, seen) as client:
            seen["tools"] = plain(await client.list_tools())["tools"]
            for tool, args in calls:
                try:
                    answer = plain(await client.call_tool(tool, args, progress_callback=progress, **limit))
                except Exception as error:  # noqa: BLE001 - what the SDK raises is the thing being looked at
                    answer = {"raised": describe(error)}
                seen["answers"].append(answer)
    except Exception as error:  # noqa: BLE001 - as above
        seen["died"] = describe(error)
    return seen


@asynccontextmanager
async def connect(server: str | list[str], mode: str, seen: Json) -> AsyncIterator[Any]:
    async def elicit(_context: object, question: Any) -> ElicitResult:
        seen["asked"].append(question.message)
        return ElicitResult(action="accept", content={"reason": "too late"})

    if IS_OLD:
        async with transport(server) as pipes, mcp.ClientSession(*pipes[:2], elicitation_callback=elicit) as session:
            seen["revision"] = (await session.initialize()).protocolVersion
            yield session
    else:
        async with mcp.Client(transport(server), mode=mode, elicitation_callback=elicit) as client:
            seen["revision"] = client.protocol_version
            yield client


def transport(server: str | list[str]) -> Any:
    if isinstance(server, list):
        # The SDK passes on next to none of its environment.
        keys = {"SEAMLINE_CONFIG_DIR": os.environ["SEAMLINE_CONFIG_DIR"]}
        return stdio_client(mcp.StdioServerParameters(command=server[0], args=server[1:], env=keys))
    return sse_client(server) if urlsplit(server).path.endswith("/sse") else streamable_http_client(server)


def plain(model: Any) -> Json:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


def describe(error: BaseException) -> Json:
    if isinstance(error, BaseExceptionGroup):
        return describe(error.exceptions[0])
    code = getattr(getattr(error, "error", None), "code", None)
    return {"type": type(error).__name__, "code": code, "message": str(error)}


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(asyncio.run(asyncio.wait_for(converse(**json.loads(line)), 60))), flush=True)
