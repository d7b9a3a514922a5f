"""OpenAI's Chat Completions."""

import json
from collections.abc import Iterator

from .script import Conversation, Json, Reply, Step, has_correction
from .wire import CREATED, INPUT_TOKENS, OUTPUT_TOKENS, Answer, deltas, text_of


def read(request: Json) -> Conversation:
    messages = request["messages"]
    task = next(text_of(message["content"]) for message in messages if message["role"] == "user")
    calls = [call for message in messages for call in message.get("tool_calls") or []]
    results = {message["tool_call_id"]: message["content"] for message in messages if message["role"] == "tool"}
    steps = [Step(call["function"]["name"], text_of(results[call["id"]])) for call in calls]
    return Conversation(task, steps, has_correction(messages))


def write(request: Json, reply: Reply, tag: str) -> Answer:
    message: Json = {"role": "assistant", "content": reply.text}
    if reply.tool:
        function = {"name": reply.tool, "arguments": json.dumps(reply.args)}
        message["tool_calls"] = [{"id": f"call_{tag}", "type": "function", "function": function}]
    head = {"id": f"chatcmpl-{tag}", "created": CREATED, "model": request["model"]}
    ending = {"index": 0, "finish_reason": "tool_calls" if reply.tool else "stop"}
    usage = {
        "prompt_tokens": INPUT_TOKENS,
        "completion_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    }
    whole = head | {"object": "chat.completion", "choices": [ending | {"message": message}], "usage": usage}

    chunks: list[Json] = [{"choices": [{"index": 0, "delta": part, "finish_reason": None}]} for part in parts(message)]
    chunks.append({"choices": [ending | {"delta": {}}]})
    if request.get("stream_options", {}).get("include_usage"):
        chunks.append({"choices": [], "usage": usage})
    events = [f"data: {json.dumps(head | {'object': 'chat.completion.chunk'} | chunk)}\n\n" for chunk in chunks]
    return Answer(whole, [*events, "data: [DONE]\n\n"])


def parts(message: Json) -> Iterator[Json]:
    yield {"role": "assistant", "content": ""}
    for delta in deltas(message["content"]):
        yield {"content": delta}
    for index, call in enumerate(message.get("tool_calls", [])):
        yield {"tool_calls": [call | {"index": index, "function": call["function"] | {"arguments": ""}}]}
        for delta in deltas(call["function"]["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": delta}}]}
