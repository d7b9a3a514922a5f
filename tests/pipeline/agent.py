"""The shop's agent from `examples/watch`, on Chat Completions with no SDK."""

import json
import os
from urllib.request import Request, urlopen

import shop

TOOLS = {"get_order": shop.get_order, "refund": shop.refund}
messages = [{"role": "system", "content": shop.INSTRUCTIONS}, {"role": "user", "content": shop.TASK}]
tools = [{"type": "function", "function": {"name": name, "description": tool.__doc__}} for name, tool in TOOLS.items()]

while True:
    body = json.dumps({"model": "scripted", "messages": messages, "tools": tools}).encode()
    request = Request(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", body, {"Content-Type": "application/json"})
    with urlopen(request, timeout=30) as answer:
        message = json.load(answer)["choices"][0]["message"]
    messages.append(message)
    if not message.get("tool_calls"):
        break
    for call in message["tool_calls"]:
        result = TOOLS[call["function"]["name"]](**json.loads(call["function"]["arguments"]))
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})

print(message["content"])
