"""The shop's agent on LangGraph, as LangChain's `create_agent` builds it, streamed over Responses."""

import sys

import shop
from langchain.agents import create_agent

agent = create_agent("openai:gpt-6.1-terra", [shop.get_order, shop.refund], system_prompt=shop.INSTRUCTIONS)
state = {"messages": [("user", sys.argv[-1])]}

for mode, update in agent.stream(state, stream_mode=["messages", "values"]):
    if mode == "values":
        state = update
print(state["messages"][-1].text)
