"""actionlint and ShellCheck, on all that GitHub would run."""

import shutil
import subprocess

import pytest
import yaml
from github import PUBLISHER

from rig import ACTION, ROOT, VERSION


def test_the_projects_workflows_and_scripts():
    workflows = [*ROOT.glob(".github/workflows/*.yml"), *ROOT.glob("config/starter/github*.yml")]
    subprocess.run(["actionlint", *workflows], cwd=ROOT, check=True)
    scripts = [*ROOT.glob(".github/action/*"), *ROOT.glob(".ci/release/*"), ".ci/check-macos"]
    subprocess.run(["shellcheck", *scripts], cwd=ROOT, check=True)


def test_no_expression_is_expanded_into_a_script():
    jobs = [
        job
        for file in ROOT.glob(".github/workflows/*.yml")
        for job in yaml.safe_load(file.read_text())["jobs"].values()
    ]
    scripts = [step["run"] for job in [*jobs, ACTION["runs"]] for step in job["steps"] if "run" in step]
    assert scripts
    assert [text for text in scripts if "${{" in text] == []


@pytest.mark.parametrize(("edit", "code"), [("policy:", 0), ("polisy:", 1)])
def test_the_workflow_that_init_writes_gives_only_inputs_that_the_action_has(project, edit, code):
    project.shell(f"git init --quiet; seamline init --ci github --repository {PUBLISHER}; actionlint")
    # actionlint reads an Action's own file only if a workflow names it by its path.
    shutil.copy(ROOT / "action.yml", project.folder)
    workflow = project.folder / ".github/workflows/seamline.yml"
    workflow.write_text(workflow.read_text().replace(f"{PUBLISHER}@v{VERSION}", "./").replace("policy:", edit))
    assert ("polisy" in project.shell("actionlint", code)) == bool(code)


def test_the_actions_steps(project):
    """actionlint does not check a composite Action's steps, so they are given to it as those of a workflow."""
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    outputs = {name: output["value"] for name, output in ACTION["outputs"].items()}
    job = {"runs-on": "ubuntu-latest", "outputs": outputs, "steps": ACTION["runs"]["steps"]}
    workflow = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}}
    (project.folder / "steps.yml").write_text(yaml.safe_dump(workflow))
    assert project.shell("actionlint steps.yml") == ""


def test_the_reference_has_each_input_and_output():
    page = (ROOT / "docs/action.md").read_text()
    assert [name for name in [*ACTION["inputs"], *ACTION["outputs"]] if f"| `{name}` |" not in page] == []
