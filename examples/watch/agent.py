"""An agent on the OpenAI Agents SDK, with two plain functions for tools. It knows nothing of Seamline."""

# mypy: disable-error-code="import-not-found"

import sys

import shop
from agents import Agent, Runner, function_tool, set_tracing_disabled

# The SDK would send its traces to OpenAI, whichever server runs the model.
set_tracing_disabled(True)

agent = Agent(
    name="Desk",
    model="gpt-6.1-terra",
    instructions=shop.INSTRUCTIONS,
    tools=[function_tool(shop.get_order), function_tool(shop.refund)],
)

if __name__ == "__main__":
    print(Runner.run_sync(agent, " ".join(sys.argv[1:]) or shop.TASK).final_output)
