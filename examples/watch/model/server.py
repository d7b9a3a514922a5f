"""Serves the script over HTTP, in the API that the end of the path names."""

import gzip
import json
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from . import chat, gemini, messages, responses
from .script import Character, Json, decide
from .wire import RefusedError

APIS = {
    "/chat/completions": chat,
    "/responses": responses,
    "/messages": messages,
    ":generateContent": gemini,
    ":streamGenerateContent": gemini,
}


@dataclass
class Request:
    path: str
    headers: dict[str, str]
    body: bytes


class ModelServer(ThreadingHTTPServer):
    """The same request always gets the same bytes. `requests` holds all that have come."""

    def __init__(self, character: Character, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.character = character
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Request] = []


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: ModelServer

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.requests.append(Request(self.path, headers, body))
        path = urlsplit(self.path).path
        try:
            [api] = [api for ending, api in APIS.items() if path.endswith(ending)]
            request = json.loads(body)
            conversation = api.read(request)
        except RefusedError as error:
            self.refuse(error.args[0])
            return
        except (LookupError, StopIteration, TypeError, ValueError) as error:
            # A provider too refuses a call that has no result, or a response's id that it does not know.
            self.refuse({"message": repr(error)})
            return
        tag = sha256(repr(conversation).encode()).hexdigest()[:24]
        answer = api.write(request, decide(self.server.character, conversation), tag)
        if request.get("stream") or path.endswith(":streamGenerateContent"):
            self.send_events(answer.events)
        else:
            self.send_json(200, answer.whole)

    def refuse(self, error: Json) -> None:
        self.send_json(400, {"type": "error", "error": {"type": "invalid_request_error"} | error})

    def send_json(self, status: int, document: Json) -> None:
        body = json.dumps(document, indent=2).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        if "gzip" in self.headers.get("Accept-Encoding", ""):
            body = gzip.compress(body, mtime=0)
            self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def send_events(self, events: list[str]) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for chunk in [*map(str.encode, events), b""]:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))

    def handle(self) -> None:
        # A client may hang up in the middle of a stream.
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        """Keeps the terminal for the agent."""
