"""An agent built on a2a-sdk 1.x that speaks 1.0 and 0.3, over JSON-RPC and HTTP+JSON.

It fails a task whose text starts with "fail", asks a question if it starts with "ask", and otherwise
answers "echo: TEXT" in two chunks. Every request is appended to a file as a line of JSON.
"""

import argparse
import json
import socket
from pathlib import Path

import uvicorn
from a2a.helpers import new_task_from_user_message, new_text_part
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill
from starlette.applications import Starlette
from starlette.types import ASGIApp, Receive, Scope, Send


class Echo(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        task = context.current_task
        if task is None:
            assert context.message is not None
            task = new_task_from_user_message(context.message)
            await event_queue.enqueue_event(task)
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        text = context.get_user_input()
        await updater.start_work()
        if text.startswith("fail"):
            await updater.failed(updater.new_agent_message([new_text_part("I could not do it")]))
        elif text.startswith("ask"):
            await updater.requires_input(updater.new_agent_message([new_text_part("Which one?")]))
        else:
            await updater.add_artifact([new_text_part("echo: ")], artifact_id="answer")
            await updater.add_artifact([new_text_part(text)], artifact_id="answer", append=True, last_chunk=True)
            await updater.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        await TaskUpdater(event_queue, context.task_id or "", context.context_id or "").cancel()


def card(url: str) -> AgentCard:
    return AgentCard(
        name="echo",
        description="Repeats what it is told.",
        version="1",
        capabilities=AgentCapabilities(streaming=True),
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain"],
        skills=[AgentSkill(id="echo", name="echo", description="Repeats a text.", tags=["test"])],
        supported_interfaces=[
            AgentInterface(url=url + path, protocol_binding=binding, protocol_version=version)
            for version in ("1.0", "0.3")
            for binding, path in (("JSONRPC", "/rpc"), ("HTTP+JSON", "/rest"))
        ],
    )


def noting_requests(app: ASGIApp, path: Path) -> ASGIApp:
    async def note(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            request = {
                "method": scope["method"],
                "path": scope["path"],
                "query": scope["query_string"].decode(),
                "headers": {name.decode(): value.decode("latin-1") for name, value in scope["headers"]},
            }
            with path.open("a", encoding="utf-8") as requests:
                print(json.dumps(request), file=requests)
        await app(scope, receive, send)

    return note


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("requests", type=Path, help="the file that requests are appended to")
    options = parser.parse_args()

    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    own_card = card(url)
    handler = DefaultRequestHandler(Echo(), InMemoryTaskStore(), own_card)
    routes = [
        *create_agent_card_routes(own_card),
        *create_jsonrpc_routes(handler, "/rpc", enable_v0_3_compat=True),
        *create_rest_routes(handler, enable_v0_3_compat=True, path_prefix="/rest"),
    ]
    app = noting_requests(Starlette(routes=routes), options.requests)
    print(f"listening on {url}", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


if __name__ == "__main__":
    main()
