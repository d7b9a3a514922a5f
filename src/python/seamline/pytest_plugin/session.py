"""One pytest session's use of Seamline. Under xdist, the controller and each worker have one of these."""

import json
import os
import shlex
import shutil
import tempfile
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from ..control import Control, Json, SeamlineError
from . import options
from .episode import PytestEpisode
from .marker import Fault, Marker, name_without, uses_seamline
from .redirect import lead_to_relays
from .sidecar import Sidecar, locked


class Session:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._from_controller: Json = getattr(config, "workerinput", {})
        self._worker: str = self._from_controller.get("workerid", "main")
        self._resources = ExitStack()
        config.add_cleanup(self._resources.close)
        self._selected: set[str] = set()
        self._played: set[str] = set()
        self._skipped: set[str] = set()
        self._summary = ""

    def begin(self, item: pytest.Item, fault: Fault | None, patch: pytest.MonkeyPatch) -> PytestEpisode:
        """Opens the episode of `item`, and leads clients to it until `patch` is undone."""
        marker = Marker.of(item)
        if fault is None and marker.cases():
            raise SeamlineError("pytest cannot run a method of `unittest.TestCase` under faults; make it a function")
        control, lane = self._joined
        for name, value in lane["model_variables"].items():
            # To go on would take the test's key to a model that it did not mean to ask.
            if os.environ.get(name, "").strip() not in (value or "", lane["variables"].get(name)):
                raise SeamlineError(f"{name} has changed since the first test. Set it once, before the workers start")
        file = os.path.relpath(item.path, self._config.invocation_params.dir)
        again = ["pytest", f"{file}::{name_without(None, item.nodeid).partition('::')[2]}"]
        test = {
            "worker": self._worker,
            "name": name_without(fault, item.nodeid),
            "command": shlex.join(again + options.to_replay(self._config.option)),
            "scenario": marker.scenario,
            "expect": marker.expect,
            "finds": list(marker.finds),
            "fault": fault and fault.rule,
        }
        begun = control.post("/v1/suite/begin", test)
        for name, value in begun["variables"].items():
            patch.setenv(name, value)
        lead_to_relays(lane["moves"], patch)
        return PytestEpisode(control, begun, fault.id if fault and fault.rule else None)

    @cached_property
    def _folder(self) -> Path:
        if shared := self._from_controller.get("seamline_folder"):
            return Path(shared)
        folder = Path(tempfile.mkdtemp(prefix="seamline-pytest-"))
        self._resources.callback(shutil.rmtree, folder, ignore_errors=True)
        # The system unlocks this if pytest is killed, and the sidecar then ends by itself.
        self._resources.enter_context(locked(folder / "owner"))
        return folder

    @cached_property
    def _sidecar(self) -> Sidecar:
        return Sidecar(self._folder)

    @cached_property
    def _joined(self) -> tuple[Control, Json]:
        control = self._sidecar.connect(options.flags(self._config, self._config.option), options.home(self._config))
        self._resources.enter_context(locked(self._folder / self._worker))
        return control, control.post("/v1/suite/join", {"worker": self._worker})

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["seamline_folder"] = str(self._folder)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._selected = {item.nodeid for item in session.items if uses_seamline(item)}
        # The controller collects nothing, and a worker that dies reports nothing.
        if self._from_controller and self._selected:
            (self._folder / f"{self._worker}.selected").write_text(json.dumps(list(self._selected)))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.skipped and not (report.when == "call" and hasattr(report, "wasxfail")):
            self._skipped.add(report.nodeid)
        elif report.when == "call":
            self._played.add(report.nodeid)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if self._from_controller or "_folder" not in vars(self):
            return
        for listing in self._folder.glob("*.selected"):
            self._selected.update(json.loads(listing.read_text() or "[]"))
        unplayed = len(self._selected - self._played - self._skipped)
        was_interrupted = exitstatus == pytest.ExitCode.INTERRUPTED and not (session.shouldfail or session.shouldstop)
        closing = {"unplayed": unplayed, "skipped": sorted(self._selected & self._skipped)}
        if concluded := self._sidecar.close(closing | {"was_interrupted": was_interrupted}):
            self._summary = "\n\n".join(filter(None, [self._sidecar.messages(), concluded["summary"]]))
            if (home := options.home(self._config)) != self._config.invocation_params.dir:
                self._summary += f" Do that in {home}, which has the folder of runs."
            if not concluded["holds"] and exitstatus == pytest.ExitCode.OK:
                session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._summary:
            terminalreporter.section("Seamline")
            terminalreporter.line(self._summary)
