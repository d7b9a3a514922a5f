"""A small project with a bug, and the coding agents that work on it, each with an empty home and a made-up key."""

import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

from mock_model import Call, MockModel

KEY = "sk-made-up-0123456789abcdefghij"
PACKAGES = Path(sysconfig.get_path("purelib"))
PROGRAMS = [PACKAGES / "claude_agent_sdk/_bundled", PACKAGES / "codex_cli_bin/bin"]
TEST = """import unittest
from calc import add

class Sum(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(2, 3), 5)
"""
# Codex would otherwise ask its maker's servers for plugins and updates, and send them metrics.
CODEX_CONFIG = """openai_base_url = "{url}/v1"
chatgpt_base_url = "{url}"
check_for_update_on_startup = false
sandbox_mode = "danger-full-access"
model_auto_compact_token_limit = 50000
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
features.plugins = false
features.apps = false
"""


class Project:
    def __init__(self, root):
        self.root = root
        self.home = root / "home"
        self.folder = root / "project"
        self.model = MockModel()
        (self.home / ".codex").mkdir(parents=True)
        (self.home / ".codex/config.toml").write_text(CODEX_CONFIG.format(url=self.model.url))
        self.folder.mkdir()
        (self.folder / "calc.py").write_text("def add(a, b):\n    return a - b\n")
        (self.folder / "test_calc.py").write_text(TEST)
        self.environment = {
            "PATH": os.pathsep.join(map(str, [*PROGRAMS, Path(sys.executable).parent, "/usr/bin", "/bin"])),
            "HOME": str(self.home),
            "SHELL": "/bin/bash",
            "PYTHONDONTWRITEBYTECODE": "1",
            "ANTHROPIC_API_KEY": KEY,
            "CODEX_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "DISABLE_TELEMETRY": "1",
            # A relay's upstream is the real provider unless its variable is set.
            "ANTHROPIC_BASE_URL": self.model.url,
            "OPENAI_BASE_URL": f"{self.model.url}/v1",
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "OLLAMA_HOST": self.model.url,
        }
        self.run("git", "init", "--quiet")
        self.run("git", "add", ".")
        self.run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--message", "Add")

    def run(self, *command):
        options = {"cwd": self.folder, "env": self.environment, "stdin": subprocess.DEVNULL, "timeout": 300}
        return subprocess.run(command, capture_output=True, text=True, check=False, **options)

    def seamline(self, *args):
        return self.run(os.environ["SEAMLINE_BIN"], *map(str, args))

    def watch(self, command, *flags):
        return self.seamline("watch", "--git", ".", *flags, "--", *command)

    def relayed(self):
        """The evidence of the only run."""
        return self.folder / "runs/latest/evidence"

    def imported(self, agent):
        """The evidence that the agent's logs give."""
        ran = self.seamline("import", self.home / agent.logs, "--evidence", self.root / "imported", "--format", "json")
        assert ran.returncode == 0, ran.stderr
        assert [kind for kind in json.loads(ran.stdout)["skipped"] if "unknown" in kind["what"]] == []
        return self.root / "imported"

    def calls_in(self, evidence):
        """The tool and arguments of each call. A subagent works beside its parent, so they are sorted."""
        records = map(json.loads, self.seamline("log", "cat", evidence).stdout.splitlines())
        calls = [(record["tool"], record["args"]) for record in records if record["kind"] == "call"]
        return sorted(json.dumps(call, sort_keys=True) for call in calls)


class ClaudeCode:
    logs = ".claude/projects"

    def command(self, prompt):
        return ["claude", "-p", prompt, "--permission-mode", "default", "--allowedTools", "Bash,Read,Edit,Agent"]

    def shell(self, line):
        return [Call("Bash", {"command": line})]

    def edit(self, folder, new):
        path = str(folder / "calc.py")
        change = {"file_path": path, "old_string": "a - b", "new_string": new, "replace_all": False}
        return [[Call("Read", {"file_path": path})], [Call("Edit", change)]]

    def delegate(self, task):
        """The replies that start a subagent and wait for it."""
        args = {"description": "Check", "prompt": task, "subagent_type": "general-purpose", "run_in_background": False}
        return [[Call("Agent", args)]]


class Codex:
    """Codex with a model that calls each tool directly."""

    logs = ".codex/sessions"
    model = "gpt-5.5"

    def command(self, prompt):
        line = f'codex -c openai_base_url="$OPENAI_BASE_URL" -c model={self.model} exec "$0"'
        return ["sh", "-c", line, prompt]

    def shell(self, line):
        return [self.call("exec_command", {"cmd": line})]

    def edit(self, _folder, new):
        patch = f"*** Begin Patch\n*** Update File: calc.py\n@@\n-    return a - b\n+    return {new}\n*** End Patch"
        return [[self.call("apply_patch", patch)]]

    def call(self, tool, args):
        return Call(tool, args)


class ScriptingCodex(Codex):
    """Codex with its default model, which calls tools from JavaScript."""

    model = "gpt-6.2-sol"

    def call(self, tool, args):
        return Call("exec", f"text(await tools.{tool}({json.dumps(args)}))")

    def delegate(self, task):
        spawn = Call("spawn_agent", {"task_name": "check", "message": task, "fork_turns": "all"}, "collaboration")
        return [[spawn], [Call("wait_agent", {"timeout_ms": 120000}, "collaboration")]]
