"""The example's agent, streamed. It leaves the history with the provider, and names it by `previous_response_id`."""

import asyncio
import sys

from agent import agent
from agents import Runner


async def main(task):
    run = Runner.run_streamed(agent, task, auto_previous_response_id=True)
    async for _ in run.stream_events():
        pass
    print(run.final_output)


asyncio.run(main(sys.argv[-1]))
