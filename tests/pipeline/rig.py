"""A user's project, and a runner that performs the steps of action.yml in it as GitHub's would."""

import os
import platform
import re
import shutil
import subprocess
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

import yaml
from github import JOB_TOKEN, PROJECT, PUBLISHER, PULL_REQUEST

ROOT = Path(__file__).parents[2]
PROGRAMS = Path(os.environ["SEAMLINE_BIN"]).parent
VERSION = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
WATCH = "seamline watch --sqlite shop.db --reset 'python shop.py' -- python agent.py"
EXPRESSION = re.compile(r"\$\{\{ (.*?) \}\}")

MESH = """
relays:
  model: { protocol: model, upstream: "${MODEL_URL}" }
state:
  db: { sqlite: shop.db }
agent:
  command: OPENAI_BASE_URL=$SEAMLINE_URL_MODEL/v1 python agent.py
  reset: python shop.py
"""
CATALOG = """
scenarios:
  - { id: refund, task: Please refund order A-1001., expect: { action: { required: [refund] } } }
"""


@dataclass
class Job:
    """What one use of the Action left."""

    context: dict
    failed_steps: list = field(default_factory=list)
    log: str = ""
    summary: str = ""
    outputs: dict = field(default_factory=dict)
    artifacts: dict = field(default_factory=dict)
    path: str = ""

    def assert_passed(self):
        assert (self.failed_steps, self.outputs["passed"]) == ([], "true"), self.log
        assert self.summary.startswith("**The Seamline check passed.**")

    def assert_failed(self, words):
        assert self.failed_steps, self.log
        assert self.outputs["passed"] == "false"
        assert self.summary.startswith("**The Seamline check failed.**")
        assert words in self.log, self.log


class Project:
    """The shop's agent in a folder of its own, with an empty home and nothing of this process's environment."""

    def __init__(self, root, github, model):
        self.root, self.github, self.model = root, github, model
        self.folder, self.temporary = root / "my project", root / "runner temp"
        for folder in (self.folder, self.temporary, root / "home"):
            folder.mkdir()
        for file in (Path(__file__).with_name("agent.py"), ROOT / "examples/watch/shop.py", ROOT / "config/gate.yaml"):
            shutil.copy(file, self.folder)
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(root / "home"),
            "MODEL_URL": model.url,
            "OPENAI_BASE_URL": f"{model.url}/v1",
            "OPENAI_API_KEY": "made-up",
        }
        self.shell("python shop.py")

    def add_campaign(self):
        (self.folder / "seamline.yaml").write_text(MESH)
        (self.folder / "catalog.yaml").write_text(CATALOG)

    def shell(self, script, code=0):
        """Runs a script as a person would who has Seamline installed, and returns what it printed."""
        ran = self.bash(script, {"PATH": f"{PROGRAMS}:{self.environment['PATH']}"})
        assert ran.returncode == code, ran.stdout
        return ran.stdout

    def bash(self, script, variables):
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        environment = self.environment | variables
        return subprocess.run(command, cwd=self.folder, env=environment, text=True, timeout=300, check=False, **pipes)

    def use_action(self, inputs, context=None, variables=None):
        """Performs the Action's steps. `context` and `variables` replace those of a job on a pull request."""
        context = {
            "github.action_repository": PUBLISHER,
            "github.event.pull_request.head.sha": "c0ffee1",
            "github.event.pull_request.number": str(PULL_REQUEST),
            "github.job": "agent",
            "github.token": JOB_TOKEN,
            "strategy.job-index": "0",
            "steps.install.outputs.folder": "",
            "steps.gate.outputs.passed": "",
        } | (context or {})
        assert inputs.keys() <= ACTION["inputs"].keys()
        for name, declared in ACTION["inputs"].items():
            context[f"inputs.{name}"] = inputs.get(name, expand(declared.get("default", ""), context))

        job = Job(context, path=self.environment["PATH"])
        for step in ACTION["runs"]["steps"]:
            is_due = holds(step["if"], context) if "if" in step else not job.failed_steps
            outcome = self.perform(step, job, variables or {}) if is_due else "skipped"
            context[f"steps.{step.get('id')}.outcome"] = outcome
            if outcome == "failure":
                job.failed_steps.append(step["name"])
        job.outputs = {name: expand(output["value"], context) for name, output in ACTION["outputs"].items()}
        return job

    def perform(self, step, job, variables):
        context = job.context
        if "uses" in step:
            assert step["uses"].startswith("actions/upload-artifact@")
            name, folder = (expand(step["with"][key], context) for key in ("name", "path"))
            job.artifacts[name] = sorted(str(file.relative_to(folder)) for file in Path(folder).rglob("*"))
            return "success"
        assert step["shell"] == "bash"
        files = {name: self.root / name for name in ("GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STEP_SUMMARY")}
        for file in files.values():
            file.write_text("")
        of_runner = {
            "PATH": job.path,
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_API_URL": f"{self.github.url}/api",
            "GITHUB_REPOSITORY": PROJECT,
            "GITHUB_RUN_ID": "99",
            "GITHUB_SERVER_URL": self.github.url,
            "GITHUB_WORKFLOW": "Seamline",
            "RUNNER_ARCH": "X64" if platform.machine() == "x86_64" else "ARM64",
            "RUNNER_OS": "Linux",
            "RUNNER_TEMP": str(self.temporary),
        } | {name: str(file) for name, file in files.items()}
        of_step = {name: expand(value, context) for name, value in step["env"].items()}
        ran = self.bash(expand(step["run"], context), of_runner | variables | of_step)

        job.log += ran.stdout
        job.summary += files["GITHUB_STEP_SUMMARY"].read_text()
        job.path = ":".join([*files["GITHUB_PATH"].read_text().splitlines(), job.path])
        for line in files["GITHUB_OUTPUT"].read_text().splitlines():
            name, value = line.split("=", 1)
            context[f"steps.{step['id']}.outputs.{name}"] = value
        return "failure" if ran.returncode else "success"


def expand(text, context):
    """Fills in the expressions that name one value. Any other raises an error."""
    return EXPRESSION.sub(lambda match: context[match[1]], text)


def holds(condition, context):
    """Reads a step's `if`. Without `!cancelled()` GitHub would skip the step after a failure, so it must come first."""
    first, *comparisons = EXPRESSION.fullmatch(condition)[1].split(" && ")
    assert first == "!cancelled()"
    return all(f"'{context[name]}'" == value for name, value in (each.split(" == ") for each in comparisons))


def script(name, *arguments):
    """Runs one of the release's scripts, and returns what it printed."""
    command = [ROOT / ".ci/release" / name, *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=600).stdout.strip()


def step_with_action(steps):
    [step] = [step for step in steps if step.get("uses", "").endswith(f"@v{VERSION}")]
    return step
