"""A model on loopback that plays scripts, through Anthropic's Messages API and OpenAI's Responses API.

A script is a list of replies under the prompt that starts it. A reply is a list of texts and calls.
"""

import itertools
import json
import sys
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FULL_CONTEXT = 990_000
SUMMARY = "The user asked for work on the calculator."
COMPACTION = {"type": "compaction", "encrypted_content": SUMMARY}


@dataclass
class Call:
    """A call of `tool`. Text in place of arguments makes it a call of one of OpenAI's custom tools."""

    tool: str
    args: dict | str
    namespace: str | None = None


class MockModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.scripts = {}
        self.requests = []
        self.ids = itertools.count(1)
        # After this reply the agent is told that its context is full, so that it compacts its history.
        self.fills_context = None
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, request, client_address):
        """An agent that exits resets its idle connections, which is no fault."""
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def input_tokens(self, reply):
        return FULL_CONTEXT if reply is self.fills_context else 100

    def reply_to(self, request):
        """The next reply of the script whose prompt was given last. A request for a title or a summary gets one."""
        messages = request.get("messages") or request["input"]
        if messages[-1].get("type") == "compaction_trigger":
            return [COMPACTION]
        has_tools = request.get("tools") or any(message.get("tools") for message in messages)
        if not has_tools or "detailed summary" in text_of(messages[-1]):
            return [SUMMARY]
        for message in reversed(messages):
            for prompt, replies in self.scripts.items():
                if prompt in text_of(message) and replies:
                    return replies.pop(0)
        # A compaction has taken the prompt away.
        return next((replies.pop(0) for replies in self.scripts.values() if replies), ["There is nothing more to do."])


def text_of(message):
    """What the user, or the agent above this one, says in `message`."""
    if message.get("role") != "user" and message.get("type") != "agent_message":
        return ""
    content = message["content"]
    if isinstance(content, str):
        return content
    return "\n".join(block.get("text") or block.get("encrypted_content") or "" for block in content)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        # This status makes Codex give up on WebSockets at once.
        self.send(426 if self.headers["upgrade"] else 404, "application/json", "{}")

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        path = self.path.split("?")[0]
        if not path.endswith(("/messages", "/responses")):
            return self.send(404, "application/json", "{}")
        request = json.loads(body)
        self.server.requests.append(request)
        events = anthropic_events if path.endswith("/messages") else openai_events
        stream = events(self.server, request, self.server.reply_to(request))
        self.send(200, "text/event-stream", "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in stream))

    def send(self, status, content_type, text):
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def anthropic_events(model, request, reply):
    usage = {"input_tokens": model.input_tokens(reply), "output_tokens": 10}
    message = {"id": f"msg_{next(model.ids)}", "type": "message", "role": "assistant", "model": request["model"]}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    for index, part in enumerate(reply):
        if isinstance(part, Call):
            block = {"type": "tool_use", "id": f"toolu_{next(model.ids)}", "name": part.tool, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(part.args)}
        else:
            block = {"type": "text", "text": ""}
            delta = {"type": "text_delta", "text": part}
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    reason = "tool_use" if isinstance(reply[-1], Call) else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def openai_events(model, request, reply):
    response = {"id": f"resp_{next(model.ids)}", "object": "response", "model": request["model"]}
    yield {"type": "response.created", "response": response}
    items = [openai_item(part, next(model.ids), isinstance(reply[-1], Call)) for part in reply]
    for index, item in enumerate(items):
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    tokens = model.input_tokens(reply)
    usage = {"input_tokens": tokens, "output_tokens": 10, "total_tokens": tokens + 10}
    yield {
        "type": "response.completed",
        "response": {**response, "status": "completed", "output": items, "usage": usage},
    }


def openai_item(part, number, is_commentary):
    if part is COMPACTION:
        return part
    if not isinstance(part, Call):
        phase = "commentary" if is_commentary else "final_answer"
        content = [{"type": "output_text", "text": part}]
        return {"type": "message", "id": f"msg_{number}", "role": "assistant", "phase": phase, "content": content}
    call = {"id": f"fc_{number}", "call_id": f"call_{number}", "name": part.tool, "status": "completed"}
    if part.namespace:
        call["namespace"] = part.namespace
    if isinstance(part.args, str):
        return {"type": "custom_tool_call", **call, "input": part.args}
    return {"type": "function_call", **call, "arguments": json.dumps(part.args)}
