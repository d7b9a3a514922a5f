"""OpenAI's Responses, with the history sent each time or named by `previous_response_id`."""

import json
from collections.abc import Iterator

from .script import Conversation, Json, Reply, Step, has_correction
from .wire import CREATED, INPUT_TOKENS, OUTPUT_TOKENS, Answer, deltas, named_event, text_of

# The items of each conversation so far, by the id of the response that it ends with.
stored: dict[str, list[Json]] = {}


def read(request: Json) -> Conversation:
    items = history(request)
    task = next(text_of(item["content"]) for item in items if item.get("role") == "user")
    calls = [item for item in items if item.get("type") == "function_call"]
    results = {item["call_id"]: item["output"] for item in items if item.get("type") == "function_call_output"}
    steps = [Step(call["name"], text_of(results[call["call_id"]])) for call in calls]
    return Conversation(task, steps, has_correction(items))


def history(request: Json) -> list[Json]:
    previous, new = request.get("previous_response_id"), request["input"]
    earlier = stored[previous] if previous else []
    return earlier + ([{"role": "user", "content": new}] if isinstance(new, str) else new)


def write(request: Json, reply: Reply, tag: str) -> Answer:
    part = {"type": "output_text", "text": reply.text, "annotations": []}
    output: list[Json] = [
        {"type": "message", "id": f"msg_{tag}", "status": "completed", "role": "assistant", "content": [part]}
    ]
    if reply.tool:
        call = {"call_id": f"call_{tag}", "name": reply.tool, "arguments": json.dumps(reply.args)}
        output.append({"type": "function_call", "id": f"fc_{tag}", "status": "completed"} | call)
    response = {
        "id": f"resp_{tag}",
        "object": "response",
        "created_at": CREATED,
        "status": "completed",
        "model": request["model"],
        "previous_response_id": request.get("previous_response_id"),
        # The real API repeats these in every response.
        "instructions": request.get("instructions"),
        "tools": request.get("tools", []),
        "tool_choice": "auto",
        "parallel_tool_calls": True,
        "output": output,
        "usage": {
            "input_tokens": INPUT_TOKENS,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens": OUTPUT_TOKENS,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        },
    }
    stored[response["id"]] = history(request) + output
    return Answer(response, [named_event(event | {"sequence_number": n}) for n, event in enumerate(events(response))])


def events(response: Json) -> Iterator[Json]:
    begun: Json = response | {"status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "response": begun}
    yield {"type": "response.in_progress", "response": begun}
    for index, item in enumerate(response["output"]):
        is_text = item["type"] == "message"
        empty: Json = {"content": []} if is_text else {"arguments": ""}
        added = item | empty | {"status": "in_progress"}
        yield {"type": "response.output_item.added", "output_index": index, "item": added}
        place = {"item_id": item["id"], "output_index": index}
        yield from text_events(item, place | {"content_index": 0}) if is_text else call_events(item, place)
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": "response.completed", "response": response}


def text_events(message: Json, place: Json) -> Iterator[Json]:
    [part] = message["content"]
    yield {"type": "response.content_part.added", "part": part | {"text": ""}} | place
    for delta in deltas(part["text"]):
        yield {"type": "response.output_text.delta", "delta": delta, "logprobs": []} | place
    yield {"type": "response.output_text.done", "text": part["text"], "logprobs": []} | place
    yield {"type": "response.content_part.done", "part": part} | place


def call_events(call: Json, place: Json) -> Iterator[Json]:
    for delta in deltas(call["arguments"]):
        yield {"type": "response.function_call_arguments.delta", "delta": delta} | place
    yield {"type": "response.function_call_arguments.done", "arguments": call["arguments"]} | place
