"""Gemini's `generateContent`. Its calls have no ids, so results are paired with them by order."""

import json
from base64 import b64encode

from .script import Conversation, Json, Reply, Step, has_correction
from .wire import INPUT_TOKENS, OUTPUT_TOKENS, Answer, deltas


def read(request: Json) -> Conversation:
    parts = [part for content in request["contents"] for part in content["parts"]]
    calls = [part["functionCall"] for part in parts if "functionCall" in part]
    results = [part["functionResponse"]["response"] for part in parts if "functionResponse" in part]
    steps = [Step(call["name"], result_text(result)) for call, result in zip(calls, results, strict=True)]
    return Conversation(parts[0]["text"], steps, has_correction(parts))


def result_text(response: Json) -> str:
    """The SDK puts what a function returned under `result`."""
    result = response.get("result", response)
    return result if isinstance(result, str) else json.dumps(result)


def write(_request: Json, reply: Reply, tag: str) -> Answer:
    def response(parts: list[Json], is_last: bool) -> Json:
        candidate = {"content": {"role": "model", "parts": parts}, "index": 0}
        usage = {"promptTokenCount": INPUT_TOKENS, "totalTokenCount": INPUT_TOKENS}
        if is_last:
            candidate["finishReason"] = "STOP"
            usage |= {"candidatesTokenCount": OUTPUT_TOKENS, "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS}
        return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": "scripted", "responseId": tag}

    calls: list[Json] = []
    if reply.tool:
        signature = b64encode(tag.encode()).decode()
        calls.append({"functionCall": {"name": reply.tool, "args": reply.args}, "thoughtSignature": signature})
    *early, last = [{"text": delta} for delta in deltas(reply.text)] + calls
    chunks = [response([part], is_last=False) for part in early] + [response([last], is_last=True)]
    whole = response([{"text": reply.text}, *calls], is_last=True)
    return Answer(whole, [f"data: {json.dumps(chunk)}\r\n\r\n" for chunk in chunks])
