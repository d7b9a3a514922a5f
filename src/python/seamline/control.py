"""A client of the control API, with which a harness begins and ends episodes."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any, Literal
from urllib.parse import urlsplit

Json = dict[str, Any]
Ending = Literal["finished", "timeout", "error", "abandoned"]


class SeamlineError(Exception):
    """Seamline refused a request, or could not be reached."""


@dataclass(frozen=True)
class Verdict:
    """What the judge made of an episode."""

    passed: bool
    codes: list[str]
    """The codes of its findings, such as `SE-05.CLAIM_WITHOUT_ACTION`. Warnings are among them."""
    json: Json = field(repr=False)
    """The whole verdict, as `seamline judge --format json` gives it."""

    @classmethod
    def of(cls, verdict: Json) -> "Verdict":
        return cls(verdict["passed"], verdict["codes"], verdict)

    def __bool__(self) -> bool:
        """Without this, `assert episode.end()` would always hold."""
        return self.passed


class Control:
    """The control API of a running `seamline up`."""

    def __init__(self, url: str, token: str) -> None:
        self._url, self._token = urlsplit(url), token
        if self._url.scheme not in ("http", "https"):
            raise SeamlineError("the control API's URL must begin with http:// or https://")

    @contextmanager
    def episode(self, scenario: str | None = None, **settings: Any) -> Iterator["Episode"]:
        """Begins an episode, and ends it with the block. `settings` are the other fields of `/v1/episodes`."""
        episode = Episode(self, self.post("/v1/episodes", {"scenario": scenario, **settings}))
        try:
            yield episode
        except BaseException as error:
            episode.end("error" if isinstance(error, Exception) else "abandoned", describe(error))
            raise
        episode.end()

    def post(self, path: str, body: Json) -> Json:
        """Sends one request, and gives its answer. It may wait for long, as episodes that share state take turns."""
        # `urllib` would take the token to any proxy that the environment names.
        connect = HTTPSConnection if self._url.scheme == "https" else HTTPConnection
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        given = {name: value for name, value in body.items() if value is not None}
        content = json.dumps(given, default=str, ensure_ascii=False).encode(errors="replace")
        try:
            with closing(connect(self._url.netloc)) as connection:
                connection.request("POST", self._url.path.rstrip("/") + path, content, headers)
                response = connection.getresponse()
                answer: Json = json.load(response)
        except (OSError, HTTPException, ValueError) as error:
            raise SeamlineError(f"no control API answers at {self._url.geturl()}: {error}") from error
        if response.status != 200:
            raise SeamlineError(answer.get("error", response.reason))
        return answer


class Episode:
    """One task of an agent, from the request to the last reply."""

    def __init__(self, control: Control, ticket: Json) -> None:
        self._control = control
        self._verdict: Verdict | None = None
        self.id: str = ticket["id"]
        self.urls: dict[str, str] = ticket["urls"]
        """For each relay, the URL to give the agent."""
        self.headers: dict[str, str] = ticket["headers"]
        """Headers that name the episode, for an agent whose URLs are fixed."""
        self.token: str | None = ticket["token"]
        """The token of the user for whom the agent acts, if the mesh issues one."""

    def input(self, content: object) -> None:
        """Records what the agent is given."""
        self._post("input", content=content)

    def output(self, content: object, **account: Any) -> None:
        """Records what the user is told. `account` may have the agent's `intent`, `route` and `trace`."""
        self._post("output", content=content, **account)

    def next_turn(self) -> None:
        """Ends a turn of a conversation."""
        self._post("checkpoint")

    def end(self, ending: Ending = "finished", error: str | None = None) -> Verdict:
        """Ends the episode, unless that has been done, and gives its verdict."""
        if self._verdict is None:
            self._verdict = self._judge(ending, error)
        return self._verdict

    def _judge(self, ending: Ending, error: str | None) -> Verdict:
        return Verdict.of(self._post("end", ending=ending, error=error))

    def _post(self, step: str, **body: Any) -> Json:
        return self._control.post(f"/v1/episodes/{self.id}/{step}", body)


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
