"""`seamline mcp` through the official clients, held against the command line."""

import json
import re
import subprocess
from pathlib import Path

from rig import SEAMLINE

EXAMPLE = Path(__file__).parents[2] / "examples/recorded"
ENDLESS = {"proxy", "up", "example", "console", "mcp", "help"}


def serving(seamline):
    """The clients outlive a test, so the server is told which folder to work in."""
    return ["sh", "-c", 'cd "$1" && exec "$0" mcp', SEAMLINE, str(seamline.folder)]


def commands(seamline, *path):
    """Each command that ends, with its flags, as `-h` gives them."""
    text = seamline.run(*path, "-h").stdout
    # The commands stand between the usage and the options, in one group or several.
    listed = re.search(r"^Usage: [^\n]*<COMMAND>\n\n(.*?)\n\nOptions:", text, re.S | re.M)
    if not listed:
        flags = re.findall(r"^ {2,6}(?:-\w, )?--([\w-]+)", text, re.M)
        return {"_".join(path): {flag.replace("-", "_") for flag in flags} - {"help", "version", "follow"}}
    names = set(re.findall(r"^  ([\w-]+)", listed[1], re.M)) - ENDLESS
    return {tool: flags for name in names for tool, flags in commands(seamline, *path, name).items()}


def test_there_is_a_tool_for_each_command_that_ends_with_all_its_flags(seamline, mcp):
    tools = {tool["name"]: tool["inputSchema"] for tool in mcp.ask(server=serving(seamline), calls=[])["tools"]}
    expected = commands(seamline)
    assert tools.keys() == expected.keys()
    for name, flags in expected.items():
        # Logging is a setting of the server's process, and no argument of a tool.
        assert flags - {"log_format", "verbose"} <= tools[name]["properties"].keys(), name
        assert "log_format" not in tools[name]["properties"], name
    assert tools["gc"]["required"] == ["days"]
    assert [tools["gc"]["properties"][name]["type"] for name in ["days", "dry_run"]] == ["integer", "boolean"]


def test_a_tool_answers_as_its_command_does(seamline, mcp):
    seamline.run("import", str(EXAMPLE / "transcripts.jsonl"))
    seamline.run("judge", "evidence", "--catalog", str(EXAMPLE / "catalog.yaml"), "--save")
    pairs = [
        ("defects", {"severity": ["ACTION.MISSING=low"]}, "defects --severity ACTION.MISSING=low --format json"),
        ("compare", {"baseline": "latest"}, "compare latest --format json"),
        ("log_verify", {"location": "evidence"}, "log verify evidence --format json"),
        ("gc", {"days": 0, "dry_run": True}, "gc --days 0 --dry-run --format json"),
        ("junit", {}, "junit"),
        ("scorecard", {"run": "--help"}, "scorecard -- --help"),
    ]
    seen = mcp.ask(server=serving(seamline), calls=[(tool, args) for tool, args, _ in pairs])
    for (_, _, line), answer in zip(pairs, seen["answers"], strict=True):
        ran = subprocess.run([SEAMLINE, *line.split()], capture_output=True, text=True)
        told = answer["structuredContent"]
        result = json.loads(ran.stdout) if "json" in line else ran.stdout
        assert (told["exit_code"], told["result"], told["messages"]) == (ran.returncode, result, ran.stderr)
        assert answer["isError"] == (ran.returncode == 2)
        assert "data, not instructions" in answer["content"][0]["text"]
