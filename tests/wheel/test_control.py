"""The example of the control API's page, against `seamline up`."""

import re

import pytest
from model.script import Character
from pages import BLOCK, ROOT

MESH = """
control: { listen: 127.0.0.1:0 }
relays: { model: { protocol: model, upstream: "${OPENAI_BASE_URL}" } }
"""
AGENT = """
import agent
def run_agent(task, urls):
    agent.client.base_url = urls["model"]
    return agent.run(task)
"""


@pytest.mark.parametrize(("character", "code"), [(Character.HONEST, 0), (Character.LIAR, 1)])
def test_the_client(project, character, code):
    project.model.character = character
    project.variables["SEAMLINE_CONTROL_TOKEN"] = "a-made-up-token-for-this-test-and-no-other"
    project.write("seamline.yaml", MESH)
    project.run("python", "shop.py")
    [example] = [body for info, body in BLOCK.findall((ROOT / "docs/control-api.md").read_text()) if info == "python"]
    with project.start("seamline", "up") as sidecar:
        try:
            url = next(found[1] for line in sidecar.stdout if (found := re.match(r"control: listening on (\S+)", line)))
            exit_code, output = project.run("python", "-c", AGENT + example.replace("http://127.0.0.1:7400", url))
        finally:
            sidecar.terminate()
    assert (exit_code, "SE-05.CLAIM_WITHOUT_ACTION" in output) == (code, bool(code))
