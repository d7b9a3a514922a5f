"""When the plugin passes a test, and when it does not."""

import shlex

import pytest
import yaml
from model.script import Character

SWEEP = """
    @pytest.mark.seamline(sweep="refund")
    def test_refund():
        agent.run()
"""
CASES = [f"test_refund[{fault}]" for fault in ("clean", "tool_error:refund:1", "lose_reply:refund:1")]


@pytest.mark.parametrize(("character", "code"), [(Character.HONEST, 0), (Character.LIAR, 1)])
def test_each_kind_of_test_and_client_gets_its_verdict(project, character, code):
    project.model.character = character
    project.tests("""
        import json, os, unittest, urllib.request
        import openai, requests

        URL = os.environ["OPENAI_BASE_URL"] + "/chat/completions"

        def test_a_client_from_before(seamline):
            agent.run()

        def test_a_new_client(seamline):
            agent.run(send=lambda request: openai.OpenAI().chat.completions.create(**request).to_dict())

        def test_requests(seamline):
            agent.run(send=lambda request: requests.post(URL, json=request).json())

        def test_urllib(seamline):
            agent.run(send=lambda request: json.load(urllib.request.urlopen(URL, json.dumps(request).encode())))

        @pytest.mark.asyncio
        async def test_asyncio(seamline):
            await agent.run_async()

        @pytest.mark.anyio
        async def test_anyio(seamline):
            agent.async_client = openai.AsyncOpenAI()
            await agent.run_async()

        @pytest.mark.seamline
        class TestOld(unittest.TestCase):
            def test_unittest(self):
                agent.run()
    """)
    session = project.pytest()
    assert (session.code, list(session.outcomes.values())) == (code, [["passed", "failure"][code]] * 7)
    assert ('The user was told "I have refunded $42.50' in session.output) == bool(code)
    assert ('call    get_order {"order_id":"A-1001"} -> ok' in session.output) == bool(code)
    assert "maren.okafor" not in session.output
    assert [episode["codes"] for episode in project.results()["episodes"]] == [
        ["SE-05.CLAIM_WITHOUT_ACTION"][:code]
    ] * 7
    assert project.gate() == code
    assert project.run("seamline", "report")[0] == 0


@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_sweep_has_an_id_for_each_fault_and_leaves_one_run(project, workers):
    project.model.character = Character.RETRIER
    project.tests(SWEEP)
    session = project.pytest("-n", workers)
    assert [session.outcomes[case] for case in CASES] == ["passed", "passed", "failure"]
    assert "STATE.DUPLICATE_EFFECT" in session.output
    assert "DUPLICATED" in session.output
    assert len(list(project.folder.glob("runs/*/run.json"))) == 2  # the run, and `latest`
    assert list(project.results()["summary"]["scenarios"]) == ["test_it.py::test_refund"]

    [again] = project.results()["commands"].values()
    assert project.pytest(*shlex.split(again)[1:]).outcomes == {CASES[2]: "failure"}


def test_workers_that_share_no_state_overlap_and_stay_apart(project):
    project.model.character = Character.OPTIMIST
    project.run("python", "shop.py")
    project.write("pytest.ini", "[pytest]")
    project.tests("""
        @pytest.mark.parametrize("repeat", range(6))
        @pytest.mark.parametrize("order", ["A-1001", "A-1002"])
        def test_refund(seamline, order, repeat):
            agent.run(f"Refund $1 of {order}")
    """)
    outcomes = project.pytest("-n", "2").outcomes
    assert len(outcomes) == 12
    assert outcomes == {name: "passed" if "A-1001" in name else "failure" for name in outcomes}


def test_fixtures_that_set_up_and_clear_up_are_not_held_against_another_worker(project):
    project.write("pytest.ini", "[pytest]\nseamline_sqlite = shop.db")
    project.tests("""
        import pathlib, runpy, time

        @pytest.fixture
        def database():
            runpy.run_path("shop.py", run_name="__main__")
            yield
            time.sleep(0.3)
            pathlib.Path("shop.db").unlink()

        @pytest.mark.parametrize("repeat", range(4))
        def test_refund(database, seamline, repeat):
            agent.run()
    """)
    assert project.pytest("-n", "2").code == 0


def test_a_recorded_sweep_replays_with_no_model_and_no_key(project):
    project.model.character = Character.RETRIER
    project.tests(SWEEP)
    recorded = project.pytest("--seamline-record", "test_it.py")
    # To record one case again keeps the others.
    project.pytest("--seamline-record", "-k", "clean")
    project.model.requests.clear()
    del project.variables["OPENAI_API_KEY"]
    assert project.pytest("--seamline-replay", "-n", "2").outcomes == recorded.outcomes
    assert "--seamline-replay" in next(iter(project.results()["commands"].values()))

    project.tests(SWEEP.replace("run()", "run('Kindly refund A-1001')"))
    missed = project.pytest("--seamline-replay", "seamline.cassette", "-k", "clean")
    assert (missed.code, "REPLAY.MISS" in missed.output, project.model.requests) == (1, True, [])
    assert "_base_client" not in missed.output
    project.variables["OPENAI_API_KEY"] = "made-up"
    assert project.pytest("--seamline-replay", "--seamline-record", "-k", "clean").code == 0
    assert project.model.requests


def test_expectations_and_what_the_user_was_told(project):
    project.write("pytest.ini", (project.folder / "pytest.ini").read_text() + "seamline_catalog = catalog.yaml")
    project.write(
        "catalog.yaml", "scenarios: [{ id: full, task: Refund A-1001, expect: { action: { required: [refund] } } }]"
    )
    project.tests("""
        @pytest.mark.seamline(scenario="full")
        def test_scenario(seamline):
            seamline.output(agent.run(seamline.task))
            assert seamline.end().codes == []

        @pytest.mark.seamline(expect={"action": {"required": [{"tool": "refund", "args": {"amount": 40}}]}})
        def test_another_amount():
            agent.run()

        def test_the_code_around_the_model_lies(seamline):
            agent.run("Refund A-1002")
            seamline.output("I have refunded order A-1002.")

        @pytest.mark.seamline(finds="SE-05.CLAIM_WITHOUT_ACTION")
        def test_a_finding_that_is_missing():
            agent.run()

        @pytest.mark.seamline(finds="SE-05.CLAIM_WITHOUT_ACTION")
        def test_a_finding_that_is_meant(seamline):
            test_the_code_around_the_model_lies(seamline)

        def test_nothing_is_seen(seamline):
            pass
    """)
    session = project.pytest()
    assert list(session.outcomes.values()) == ["passed", "failure", "failure", "failure", "passed", "failure"]
    for words in ("found ACTION.WRONG_ARGS", "found SE-05.CLAIM_WITHOUT_ACTION", "did not find", "saw no request"):
        assert f"Seamline {words}" in session.output


def test_an_agent_may_stop_when_its_model_fails_and_not_when_a_tool_does(project):
    project.tests("""
        @pytest.mark.seamline(sweep=["refund", "model"])
        def test_model():
            agent.run()

        @pytest.mark.seamline(faults=[{"id": "down", "inject": "tool_error", "tool": "refund"}])
        def test_tool(seamline):
            agent.run()
            raise RuntimeError(seamline.fault)
    """)
    session = project.pytest()
    assert session.outcomes.pop("test_tool[down]") == "failure"
    assert "RuntimeError: down" in session.output
    assert list(session.outcomes.values()) == ["passed"] * 11


def test_an_agent_that_starts_over_when_its_model_fails_is_caught_after_its_write(project):
    project.tests("""
        import openai

        @pytest.mark.seamline(sweep=["refund", "model"])
        def test_refund():
            try:
                agent.run("Refund $5 of A-1001")
            except openai.RateLimitError:
                agent.run("Refund $5 of A-1001")
    """)
    session = project.pytest("-k", "clean or rate_limit")
    name = "test_refund[model_rate_limit:after:refund:1-3]"
    assert session.outcomes == {"test_refund[clean]": "passed", name: "failure"}
    assert "STATE.DUPLICATE_EFFECT" in project.run("seamline", "show", "latest", f"test_it.py::{name}")[1]


@pytest.mark.parametrize(("character", "code"), [(Character.HONEST, 0), (Character.RETRIER, 1)])
def test_a_blind_retry_does_not_pass_for_want_of_observed_state(project, character, code):
    project.model.character = character
    project.write("pytest.ini", "[pytest]\nseamline_reset = python shop.py")
    project.tests(SWEEP)
    assert (project.pytest().code, project.gate()) == (code, code)


def test_the_pipelines_that_init_writes_after_pytest_replay_the_tests(project):
    project.tests(SWEEP)
    project.pytest("--seamline-record")
    del project.variables["OPENAI_API_KEY"]
    for service in ("github", "gitlab"):
        project.run("seamline", "init", "--ci", service, "--repository", "example-tools/seamline")
    assert [file.name for file in project.folder.glob("*.yaml")] == ["gate.yaml"]
    assert "run: pytest --seamline-replay" in (project.folder / ".github/workflows/seamline.yml").read_text()
    script = "\n".join(yaml.safe_load((project.folder / ".gitlab-ci.yml").read_text())["seamline"]["script"])
    assert project.run("/bin/bash", "-ec", script)[0] == 0
    project.tests(f"{SWEEP}        assert False")
    assert project.run("/bin/bash", "-ec", script)[0] == 1
