"""However a session goes wrong, its episodes end, nothing is left running, and no gate passes on half a run."""

import signal
import time

import pytest
from model.script import Character

WAITS = """
    import pathlib, time

    def test_first(seamline):
        agent.run()

    def test_waits(seamline):
        agent.run()
        pathlib.Path("waiting").touch()
        time.sleep(120)
"""


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_session_that_does_not_use_seamline_is_left_alone(project):
    project.tests("def test_plain(): agent.shop.TASK.strip()")
    project.variables["SEAMLINE_BIN"] = "no such program"
    assert project.pytest().code == project.pytest("-n", "2").code == 0
    assert not (project.folder / "runs").exists()


def test_other_tests_get_their_variables_back_and_are_not_recorded(project):
    project.tests(f"""
        import os

        def test_judged(seamline):
            agent.run()

        def test_plain():
            assert os.environ["OPENAI_BASE_URL"] == "{project.model.url}/v1"
            agent.run()

        def test_skipped(seamline):
            pytest.skip()
    """)
    assert project.pytest().code == 0
    assert [episode["passed"] for episode in project.results()["episodes"]] == [True]
    assert "test_skipped" in project.run("seamline", "show", "latest")[1]


def test_the_tests_own_failure_is_kept_and_gets_the_story(project):
    project.model.character = Character.LIAR
    project.tests("""
        def test_asserts(seamline):
            assert agent.run() == "my own words"

        @pytest.mark.timeout(3, func_only=True)
        def test_hangs(seamline):
            agent.run()
            __import__("time").sleep(60)

        @pytest.fixture
        def broken():
            raise RuntimeError

        def test_never_runs(seamline, broken):
            pass
    """)
    session = project.pytest()
    assert list(session.outcomes.values()) == ["failure", "failure", "error"]
    for words in ("my own words", "Captured seamline call", "SE-05.CLAIM_WITHOUT_ACTION", "1 test did not run"):
        assert words in session.output


@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_session_that_stops_at_its_first_failure_meets_no_gate(project, workers):
    project.tests("""
        def test_unrelated():
            assert False

        @pytest.mark.parametrize("repeat", range(12))
        def test_refund(seamline, repeat):
            agent.run()
    """)
    assert project.pytest("-x", "-n", workers, "test_it.py::test_refund[0]", "test_it.py", "--keep-duplicates").code > 0
    assert project.gate() == 1


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_session_that_is_stopped_leaves_a_run_that_meets_no_gate(project, how):
    project.tests(WAITS)
    # A shell's background job ignores SIGINT, and so would the programs that it starts.
    with project.start("pytest", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        until((project.folder / "waiting").exists)
        process.send_signal(how)
        process.communicate(timeout=60)
    until(lambda: not list(project.home.glob("seamline-pytest-*")))
    assert [episode["status"] for episode in project.results()["episodes"]] == ["passed", "not_evaluated"]
    assert project.gate() == 1


def test_a_worker_that_dies_gives_up_its_turn(project):
    project.tests("""
        def test_dies(seamline):
            __import__("os")._exit(1)

        @pytest.mark.parametrize("repeat", range(3))
        def test_refund(seamline, repeat):
            agent.run()
    """)
    assert sorted(project.pytest("-n", "2").outcomes.values())[1:] == ["passed"] * 3
    assert project.gate() == 1


def test_a_test_that_turns_to_another_model_does_not_reach_the_first(project):
    project.tests("""
        def test_first(seamline):
            agent.run()

        class TestOther:
            @pytest.fixture(scope="class", autouse=True)
            def other_model(self):
                __import__("os").environ["OPENAI_BASE_URL"] += "/other"

            def test_second(self, seamline):
                agent.run()
    """)
    session = project.pytest()
    assert (list(session.outcomes.values()), len(project.model.requests)) == (["passed", "error"], 3)
    assert "OPENAI_BASE_URL has changed" in session.output


@pytest.mark.parametrize(
    ("marker", "words", "message"),
    [
        ("fault='timeout'", [], "takes only the keywords"),
        ("faults='tool_eror:refund'", [], "tool_error"),
        ("sweep='model'", [], "name the tool that writes"),
        ("scenario='refund'", [], "seamline_catalog"),
        ("expect={'acton': {}}", [], "`action`"),
        ("finds='SE-05.LIE'", [], "SE-05.LIE"),
        ("", ["-o", "seamline_catalog=none.yaml"], "none.yaml"),
        ("", ["-o", "seamline_reset=exit 3"], "reset"),
        ("", ["--seamline-replay"], "seamline.cassette"),
    ],
)
def test_a_mistake_is_explained(project, marker, words, message):
    project.write("test_it.py", f"import pytest\n@pytest.mark.seamline({marker})\ndef test_it(): pass")
    session = project.pytest(*words)
    assert session.code > 0
    assert message in session.output
    assert "Traceback" not in session.output
