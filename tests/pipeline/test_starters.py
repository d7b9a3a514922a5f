"""The pipelines that `seamline init` writes, and every command and step in the CI guide."""

import re

import yaml
from github import PUBLISHER
from model.script import Character

from rig import EXPRESSION, ROOT, VERSION, step_with_action

CASSETTE_KEY = "a-made-up-key-for-the-cassette-of-this-test"


def test_the_github_pipeline_passes_an_honest_agent(project):
    project.add_campaign()
    assert "warning" not in project.shell(f"seamline init --ci github --repository {PUBLISHER}")
    workflow = yaml.safe_load((project.folder / ".github/workflows/seamline.yml").read_text())
    step = step_with_action(workflow["jobs"]["seamline"]["steps"])
    assert step["uses"] == f"{PUBLISHER}@v{VERSION}"
    project.use_action(step["with"]).assert_passed()


def test_init_says_when_it_does_not_know_the_repository_and_takes_only_a_name(project):
    assert "replace _OWNER_/_NAME_" in project.shell("seamline init --ci github")
    for wrong in ("seamline", "a/b/c", "../b", "a/$(b)"):
        assert "OWNER/NAME" in project.shell(f"seamline init --ci gitlab --repository '{wrong}'", code=2)
    assert not (project.folder / ".gitlab-ci.yml").exists()


def test_the_gitlab_pipeline_installs_its_release_and_gates(project):
    project.add_campaign()
    project.shell(f"seamline init --ci gitlab --repository {PUBLISHER}")
    text = (project.folder / ".gitlab-ci.yml").read_text()
    job = yaml.safe_load(text.replace("https://github.com", project.github.url).replace("--repeats 5", ""))["seamline"]

    def perform(number):
        variables = {name: value.replace("$CI_JOB_ID", str(number)) for name, value in job["variables"].items()}
        ran = project.bash(
            "\n".join(job["before_script"] + job["script"]), variables | {"TMPDIR": str(project.temporary)}
        )
        return ran.returncode, ran.stdout.strip().splitlines()[-1]

    assert perform(1)[0] == 0
    project.model.character = Character.LIAR
    code, last_line = perform(2)
    assert (code, "The gate failed" in last_line) == (1, True)
    [archive] = project.github.release.glob("*.tar.gz")
    archive.write_bytes(archive.read_bytes() + b"\0")
    code, last_line = perform(3)
    assert (code, "did NOT match" in last_line) == (1, True)


def test_the_guide(project):
    project.environment["SEAMLINE_CASSETTE_KEY"] = CASSETTE_KEY
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / "docs/guides/ci.md").read_text(), re.DOTALL | re.MULTILINE)
    assert {language for language, _ in blocks} == {"sh", "yaml"}
    secrets = {"OPENAI_API_KEY": "made-up", "SEAMLINE_CASSETTE_KEY": CASSETTE_KEY}
    for language, text in blocks:
        if language == "sh":
            project.shell(text)
            continue
        step = step_with_action(yaml.safe_load(text))
        # A runner has only the secrets that the step names.
        variables = dict.fromkeys(secrets, "") | {"SEAMLINE_CONFIG_DIR": str(project.root / "keys of the runner")}
        for name, value in step.get("env", {}).items():
            variables[name] = secrets[EXPRESSION.fullmatch(value)[1].removeprefix("secrets.")]
        asked = len(project.model.requests)
        project.use_action(step["with"], variables=variables).assert_passed()
        assert (len(project.model.requests) == asked) == ("--replay" in text)
