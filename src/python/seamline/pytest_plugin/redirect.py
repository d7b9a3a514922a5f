"""Leads model clients that were made before the test to the relays.

Such a client has read its base URL already, as one that is made when its module is imported has. Only a request that
is on its way to a relay's own upstream is moved, so it ends up where it would have.
"""

import sys
from collections.abc import Callable
from typing import Any
from urllib.request import OpenerDirector, Request

import pytest

Move = Callable[[str], str]


def lead_to_relays(moves: dict[str, str], patch: pytest.MonkeyPatch) -> None:
    """`moves` has the URL of a relay for each upstream."""

    def move(url: str) -> str:
        for upstream in sorted(moves, key=len, reverse=True):
            rest = url.removeprefix(upstream)
            if rest != url and rest[:1] in ("", "/", "?"):
                return moves[upstream] + rest
        return url

    # A library that is imported later has no client yet.
    for httpx in filter(None, map(sys.modules.get, ("httpx", "httpx2"))):
        for client in (httpx.Client, httpx.AsyncClient):
            patch.setattr(client, "send", for_httpx(client.send, move))
    if requests := sys.modules.get("requests"):
        patch.setattr(requests.Session, "send", for_requests(requests.Session.send, move))
    patch.setattr(OpenerDirector, "open", for_urllib(OpenerDirector.open, move))


def for_httpx(send: Callable[..., Any], move: Move) -> Callable[..., Any]:
    def moved_send(client: Any, request: Any, **options: Any) -> Any:
        if (url := move(str(request.url))) != str(request.url):
            request.url = type(request.url)(url)
            request.headers["Host"] = request.url.netloc.decode()
        return send(client, request, **options)

    return moved_send


def for_requests(send: Callable[..., Any], move: Move) -> Callable[..., Any]:
    def moved_send(session: Any, request: Any, **options: Any) -> Any:
        if (url := move(request.url)) != request.url:
            request.url, options["proxies"] = url, {}
        return send(session, request, **options)

    return moved_send


def for_urllib(open_url: Callable[..., Any], move: Move) -> Callable[..., Any]:
    def moved_open(opener: OpenerDirector, fullurl: str | Request, *args: Any, **options: Any) -> Any:
        if isinstance(fullurl, str):
            fullurl = move(fullurl)
        elif (url := move(fullurl.full_url)) != fullurl.full_url:
            fullurl = Request(url, fullurl.data, dict(fullurl.headers), method=fullurl.get_method())
        return open_url(opener, fullurl, *args, **options)

    return moved_open
