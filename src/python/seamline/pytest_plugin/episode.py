"""The episode of one test."""

from typing import Any
from unittest import SkipTest

import pytest

from ..control import Control, Ending, Episode, Json, Verdict, describe


class PytestEpisode(Episode):
    """What the `seamline` fixture gives a test."""

    def __init__(self, control: Control, begun: Json, fault: str | None) -> None:
        super().__init__(control, begun)
        self.task: Any = begun["task"]
        """The task of the scenario that the marker names."""
        self.fault = fault
        """The id of the fault that this test runs under, or `None`."""
        self.objection: str | None = None
        """Once the episode has ended, why the test must fail, with the story of its findings."""
        self._excuses_error = False
        self._outcome = "passed"

    def accounts_for(self, error: BaseException) -> bool:
        """Ends the episode of a test that raised `error`, and says whether the verdict alone is to be reported.

        That is so if Seamline took the model away, by a fault or for want of a recorded reply.
        """
        ending = ending_by(error)
        verdict = self.end(ending, None if ending == "finished" else describe(error))
        return ending == "error" and (self._excuses_error or "REPLAY.MISS" in verdict.codes)

    def note(self, report: pytest.TestReport) -> None:
        # pytest reports an expected failure as skipped, but its episode was played.
        if report.skipped and not (hasattr(report, "wasxfail") and self._verdict is not None):
            self._outcome = "skipped"
        elif not report.passed:
            self._outcome = "failed"

    def settle(self) -> None:
        """Gives up the test's turn, and abandons its episode if that is still open."""
        self._control.post("/v1/suite/settle", {"id": self.id, "outcome": self._outcome})

    def _judge(self, ending: Ending, error: str | None) -> Verdict:
        judged = self._control.post("/v1/suite/end", {"id": self.id, "ending": ending, "error": error})
        self._excuses_error = judged["excuses_error"]
        if ending != "abandoned" and not judged["is_as_expected"]:
            self.objection = f"{judged['headline']}\n\n{judged['story']}".rstrip()
        return Verdict.of(judged["verdict"])


def ending_by(error: BaseException) -> Ending:
    if isinstance(error, pytest.fail.Exception):
        # pytest-timeout stops a test in this way.
        return "timeout" if str(error).startswith("Timeout") else "finished"
    if isinstance(error, AssertionError):
        return "finished"
    is_crash = isinstance(error, Exception | SystemExit) and not isinstance(error, SkipTest | pytest.exit.Exception)
    return "error" if is_crash else "abandoned"
