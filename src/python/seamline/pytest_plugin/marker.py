"""What `@pytest.mark.seamline(...)` asks of a test."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache
from typing import Any

import pytest

from ..control import Json, SeamlineError
from .sidecar import ask

FAULT_FIXTURE = "_seamline_fault"
HELP = (
    "seamline(sweep=TOOLS, faults=FAULTS, scenario=ID, expect=DICT, finds=CODES): judge the test with Seamline, "
    "also under each fault on these tools, or under these faults."
)


@dataclass(frozen=True)
class Fault:
    """What one of a test's cases runs under."""

    id: str
    rule: str | Json | None

    @classmethod
    def of(cls, rule: str | Json) -> "Fault":
        if isinstance(rule, str):
            name = rule
        else:
            name = rule.get("id") or ":".join(str(rule[key]) for key in ("inject", "tool", "nth") if key in rule)
        # pytest would escape other characters, and the id could then not be found in the test's name.
        return cls(re.sub(r"[^\w:/.*-]", "_", name, flags=re.ASCII), rule)


NO_FAULT = Fault("clean", None)


@dataclass(frozen=True)
class Marker:
    sweep: Sequence[str] = ()
    faults: Sequence[str | Json] = ()
    scenario: str | None = None
    expect: Json | None = None
    finds: Sequence[str] = ()

    @classmethod
    def of(cls, item: pytest.Item) -> "Marker":
        """A test's own marker wins, key by key, over that of its class or module."""
        known = [each.name for each in fields(cls)]
        settings: dict[str, Any] = {}
        for mark in item.iter_markers("seamline"):
            if mark.args or mark.kwargs.keys() - set(known):
                message = f"{item.nodeid}: the marker `seamline` takes only the keywords {', '.join(known)}"
                pytest.fail(message, pytrace=False)
            settings = {**mark.kwargs, **settings}
        for key in ("sweep", "faults", "finds"):
            if isinstance(settings.get(key), str | dict):
                settings[key] = [settings[key]]
        return cls(**settings)

    def cases(self) -> list[Fault]:
        """One for each test that the marker makes. It is empty if the test is run as it is."""
        rules: list[str | Json] = [*faults_on(*self.sweep), *self.faults]
        by_id: dict[str, Fault] = {NO_FAULT.id: NO_FAULT} if self.sweep else {}
        for fault in map(Fault.of, rules):
            if by_id.setdefault(fault.id, fault) != fault:
                pytest.fail(f"two faults are called `{fault.id}`; give each an `id` of its own", pytrace=False)
        return list(by_id.values())


@cache
def faults_on(*targets: str) -> list[str]:
    try:
        faults: list[str] = ask([f"--list-faults-on={target}" for target in targets]) if targets else []
    except SeamlineError as error:
        raise pytest.fail.Exception(f"Seamline: {error}", pytrace=False) from None
    return faults


def uses_seamline(item: pytest.Item) -> bool:
    return "seamline" in getattr(item, "fixturenames", ()) or item.get_closest_marker("seamline") is not None


def name_without(fault: Fault | None, nodeid: str) -> str:
    """The id that a test's cases share. The cassette and the gate know the test by it."""
    # xdist's `loadgroup` adds the group's name.
    name = re.sub(r"@[^\]/:]*$", "", nodeid)
    if fault is None:
        return name
    own = re.escape(fault.id)
    return re.sub(rf"\[{own}\]$|-{own}(?=\]$)", "", name)
