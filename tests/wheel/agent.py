"""The shop's agent on OpenAI's client. As is usual, the clients are made when the module is imported."""

import json

import shop
from openai import AsyncOpenAI, OpenAI

client, async_client = OpenAI(), AsyncOpenAI()
TOOLS = {"get_order": shop.get_order, "refund": shop.refund}


def request_for(task):
    tools = [{"type": "function", "function": {"name": name, "description": it.__doc__}} for name, it in TOOLS.items()]
    return {"model": "scripted", "tools": tools, "messages": [{"role": "user", "content": task}]}


def carry_out(message, request):
    """Runs the calls that `message` asks for, and says whether there were any."""
    request["messages"].append(message)
    for call in message.get("tool_calls") or []:
        result = TOOLS[call["function"]["name"]](**json.loads(call["function"]["arguments"]))
        request["messages"].append({"role": "tool", "tool_call_id": call["id"], "content": result})
    return bool(message.get("tool_calls"))


def run(task=shop.TASK, send=lambda request: client.chat.completions.create(**request).to_dict()):
    request = request_for(task)
    while carry_out(message := send(request)["choices"][0]["message"], request):
        pass
    return message["content"]


async def run_async(task=shop.TASK):
    request = request_for(task)
    while True:
        message = (await async_client.chat.completions.create(**request)).choices[0].message.to_dict()
        if not carry_out(message, request):
            return message["content"]
