"""Anthropic's Messages, with the history sent each time or held in a thread."""

import json
from collections.abc import Iterator

from .script import Conversation, Json, Reply, Step, has_correction
from .wire import INPUT_TOKENS, OUTPUT_TOKENS, Answer, RefusedError, deltas, named_event, text_of

# The messages of each thread so far, by the id of the reply that it ends with. Each can be continued once.
threads: dict[str, list[Json]] = {}
continued: set[str] = set()


def read(request: Json) -> Conversation:
    if previous_id(request) in continued:
        raise RefusedError({"message": "Already continued.", "details": {"error_code": "thread_already_continued"}})
    contents = [message["content"] for message in history(request)]
    blocks = [block for content in contents if isinstance(content, list) for block in content]
    calls = [block for block in blocks if block["type"] == "tool_use"]
    results = {block["tool_use_id"]: block["content"] for block in blocks if block["type"] == "tool_result"}
    steps = [Step(call["name"], text_of(results[call["id"]])) for call in calls]
    return Conversation(text_of(contents[0]), steps, has_correction(history(request)))


def previous_id(request: Json) -> str | None:
    previous: str | None = request.get("thread", {}).get("previous_message_id")
    return previous


def history(request: Json) -> list[Json]:
    previous = previous_id(request)
    return [*(threads[previous] if previous else []), *request["messages"]]


def write(request: Json, reply: Reply, tag: str) -> Answer:
    content: list[Json] = [{"type": "text", "text": reply.text}]
    if reply.tool:
        content.append({"type": "tool_use", "id": f"toolu_{tag}", "name": reply.tool, "input": reply.args})
    message = {
        "id": f"msg_{tag}",
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "content": content,
        "stop_reason": "tool_use" if reply.tool else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS},
    }
    if "thread" in request:
        threads[message["id"]] = [*history(request), {"role": "assistant", "content": content}]
        continued.discard(message["id"])
    if previous := previous_id(request):
        continued.add(previous)
    return Answer(message, [named_event(event) for event in events(message)])


def events(message: Json) -> Iterator[Json]:
    begun: Json = message | {"content": [], "stop_reason": None, "usage": message["usage"] | {"output_tokens": 1}}
    yield {"type": "message_start", "message": begun}
    yield {"type": "ping"}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty = block | {"text": ""}
            parts = [{"type": "text_delta", "text": delta} for delta in deltas(block["text"])]
        else:
            empty = block | {"input": {}}
            parts = [{"type": "input_json_delta", "partial_json": part} for part in deltas(json.dumps(block["input"]))]
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        for part in parts:
            yield {"type": "content_block_delta", "index": index, "delta": part}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": OUTPUT_TOKENS}}
    yield {"type": "message_stop"}
