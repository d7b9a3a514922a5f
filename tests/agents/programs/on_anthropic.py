"""The shop's agent on the Anthropic SDK's tool runner. Streamed, it leaves the history with the provider."""

import sys

import shop
from anthropic import Anthropic, beta_tool, omit

runner = Anthropic().beta.messages.tool_runner(
    model="claude-sonnet-5-6",
    max_tokens=1024,
    system=shop.INSTRUCTIONS,
    tools=[beta_tool(shop.get_order), beta_tool(shop.refund)],
    messages=[{"role": "user", "content": sys.argv[-1]}],
    stream="--stream" in sys.argv,
    thread=omit if "--stream" in sys.argv else False,
)
print("".join(block.text for block in runner.until_done().content if block.type == "text"))
