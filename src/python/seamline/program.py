"""Finds the program that was installed with this package."""

import os
from importlib import metadata

from .control import SeamlineError


def find_program() -> str:
    """The path of `seamline`. The variable SEAMLINE_BIN names another one."""
    if named := os.environ.get("SEAMLINE_BIN"):
        return named
    # The PATH may lack this environment, or lead to another release.
    for distribution in metadata.distributions(name="seamline"):
        for file in distribution.files or []:
            if file.name == "seamline":
                return os.path.realpath(file.locate())
    raise SeamlineError("the program `seamline` is not installed with this package; name it in SEAMLINE_BIN")
