"""The shop's agent on PydanticAI, over Chat Completions."""

import sys

import shop
from pydantic_ai import Agent

agent = Agent(
    "openai-chat:gpt-6.1-terra",
    model_settings={"thinking": False},
    instructions=shop.INSTRUCTIONS,
    tools=[shop.get_order, shop.refund],
)


async def follow(_context, events):
    async for _ in events:
        pass


print(agent.run_sync(sys.argv[-1], event_stream_handler=follow if "--stream" in sys.argv else None).output)
