"""The pytest plugin. A test that has the `seamline` fixture or marker is an episode, and fails with its verdict."""

from collections.abc import Generator, Iterator

import pytest

from ..control import SeamlineError
from . import options
from .episode import PytestEpisode
from .marker import FAULT_FIXTURE, HELP, Fault, Marker, uses_seamline
from .session import Session

__all__ = ["PytestEpisode"]

SESSION = pytest.StashKey[Session]()
EPISODE = pytest.StashKey[PytestEpisode]()

pytest_addoption = options.add_to


def pytest_load_initial_conftests(early_config: pytest.Config, parser: pytest.Parser, args: list[str]) -> None:
    options.keep_test_paths_apart(args)
    # A `conftest.py` may make a client as it is imported, and a client wants a key.
    options.set_stand_in_keys(early_config, parser.parse_known_args(args))


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", HELP)
    config.stash[SESSION] = Session(config)
    config.pluginmanager.register(config.stash[SESSION], "seamline-session")


@pytest.hookimpl(trylast=True)
def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if faults := Marker.of(metafunc.definition).cases():
        metafunc.parametrize(FAULT_FIXTURE, faults, ids=[fault.id for fault in faults], indirect=True)


@pytest.fixture(autouse=True, name=FAULT_FIXTURE)
def open_episode(request: pytest.FixtureRequest) -> Iterator[None]:
    """Being automatic, this comes before the test's other fixtures. They then run after the reset, and in its turn."""
    item = request.node
    if not uses_seamline(item):
        yield
        return
    fault: Fault | None = getattr(request, "param", None)
    with pytest.MonkeyPatch.context() as patch:
        try:
            episode = item.stash[EPISODE] = request.config.stash[SESSION].begin(item, fault, patch)
        except SeamlineError as error:
            raise pytest.fail.Exception(f"Seamline: {error}", pytrace=False) from None
        yield
        episode.settle()


@pytest.fixture
def seamline(request: pytest.FixtureRequest) -> PytestEpisode:
    """The test's episode. Model clients are led through Seamline, and the test fails unless the verdict is a pass."""
    if EPISODE not in request.node.stash:
        pytest.fail("Seamline: name the fixture among the test's arguments, or give the test the marker", pytrace=False)
    episode: PytestEpisode = request.node.stash[EPISODE]
    return episode


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    episode = item.stash.get(EPISODE, None)
    if episode is None:
        return (yield)
    try:
        yield
    except BaseException as error:
        if not episode.accounts_for(error):
            if episode.objection:
                item.add_report_section("call", "seamline", episode.objection)
            raise
    episode.end()
    if episode.objection:
        pytest.fail(episode.objection, pytrace=False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if EPISODE in item.stash and report.when != "teardown":
        item.stash[EPISODE].note(report)
    return report
