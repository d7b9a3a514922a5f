"""When the Action passes a job, and when it does not."""

from pathlib import Path

from github import JOB_TOKEN
from model.script import Character

from rig import WATCH

# The command's exit code would fail the job by itself. With this, only the gate can.
LENIENT = f"{WATCH} || [ $? -eq 1 ]"


def test_an_honest_agent_passes_its_campaign_and_a_liar_fails(project):
    project.add_campaign()
    job = project.use_action({})
    job.assert_passed()
    kept = job.artifacts["seamline-agent-0"]
    assert [name.split("-")[0] for name in kept if "/" not in name] == ["junit", "report", "runs", "summary.md"]
    assert (Path(job.outputs["results"]) / "summary.md").read_text() == job.summary

    project.model.character = Character.LIAR
    job = project.use_action({})
    job.assert_failed("The gate is not met")
    assert job.failed_steps == ["Report and gate"]
    assert "CLAIM_WITHOUT_ACTION" in job.summary.replace("\\", "")
    assert job.artifacts


def test_the_policy_decides_on_a_campaigns_failures_and_never_on_exit_code_2(project):
    project.add_campaign()
    project.model.character = Character.LIAR
    (project.folder / "lenient.yaml").write_text("rules: [{ codes: { forbid: [STATE.DUPLICATE_EFFECT] } }]")
    project.use_action({"policy": "lenient.yaml"}).assert_passed()
    project.use_action({"policy": "lenient.yaml", "flags": "--repeats many"}).assert_failed("exited with 2")


def test_a_command_that_fails_fails_the_job_although_its_run_meets_the_gate(project):
    for code in (1, 2):
        job = project.use_action({"run": f"{WATCH}\nexit {code}"})
        job.assert_failed(f"exited with {code}")
        assert "The gate passed" in job.log


def test_a_run_from_before_the_command_does_not_count(project):
    project.shell(f"{WATCH}; seamline gate")
    project.use_action({"run": WATCH}).assert_passed()
    project.use_action({"run": "true"}).assert_failed("made no run")


def test_each_run_must_meet_the_gate(project):
    project.model.character = Character.LIAR
    project.shell(f"{WATCH.replace(' -- ', ' --record lie.cassette -- ')}", code=1)
    project.model.character = Character.HONEST
    job = project.use_action({"run": f"{LENIENT.replace(' -- ', ' --replay lie.cassette -- ')}\n{WATCH}"})
    job.assert_failed("The gate is not met")
    assert "The gate passed" in job.log


def test_a_policy_or_a_folder_that_is_missing_fails_the_job(project):
    project.use_action({"run": WATCH, "policy": "none.yaml"}).assert_failed("could not be applied")
    project.use_action({"run": WATCH, "working-directory": "none"}).assert_failed("names no folder")
    project.use_action({"run": WATCH, "catalog": "catalog.yaml"}).assert_failed("but not both")


def test_a_baseline_shows_a_regression(project):
    project.add_campaign()
    project.shell("seamline run catalog.yaml; cp -RL runs/latest baseline")
    (project.folder / "gate.yaml").write_text("rules: [{ regressions: { max: 0 } }]")
    project.use_action({"baseline": "baseline"}).assert_passed()
    project.model.character = Character.LIAR
    project.use_action({"baseline": "baseline"}).assert_failed("The gate is not met")


def test_inputs_stay_text_and_the_command_gets_no_token(project):
    project.add_campaign()
    odd = "-a $(touch expanded) `touch expanded` '\"; touch expanded"
    project.shell("mkdir inner; mv ./*.* inner")
    folder = (project.folder / "inner").rename(project.folder / odd)
    for name in ("catalog", "gate"):
        (folder / f"{name}.yaml").rename(folder / f"{odd}{name}.yaml")
    inputs = {"working-directory": odd, "catalog": f"{odd}catalog.yaml", "policy": f"{odd}gate.yaml"}
    project.use_action(inputs).assert_passed()
    project.use_action(inputs | {"flags": odd}).assert_failed("exited with 2")
    assert not list(project.root.rglob("expanded"))

    log = project.use_action({"run": "env"}).log
    assert "SEAMLINE_RUNS_DIR=" in log
    assert JOB_TOKEN not in log
