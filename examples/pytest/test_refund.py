import pytest
from agent import agent
from agents import Runner


def test_a_refund_that_is_refused(seamline):
    Runner.run_sync(agent, "Please refund order A-1002.")


@pytest.mark.seamline(sweep="refund")
def test_a_refund_whose_tool_breaks():
    Runner.run_sync(agent, "Please refund order A-1001.")
