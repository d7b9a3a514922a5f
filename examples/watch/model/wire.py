"""What the providers' APIs have in common."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .script import Json

# Deltas are this short so that no address or number arrives in one piece.
DELTA_LENGTH = 5
CREATED = 1_767_225_600
INPUT_TOKENS, OUTPUT_TOKENS = 120, 30


@dataclass
class Answer:
    """One reply in both of its forms."""

    whole: Json
    events: list[str]


class RefusedError(Exception):
    """The provider answers 400. The argument holds the fields of its `error`."""


def deltas(text: str) -> Iterator[str]:
    for start in range(0, len(text), DELTA_LENGTH):
        yield text[start : start + DELTA_LENGTH]


def named_event(data: Json) -> str:
    return f"event: {data['type']}\ndata: {json.dumps(data)}\n\n"


def text_of(content: Any) -> str:
    """The text of a message or a result, which is a string or a list of parts."""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
