"""Seamline from Python: the installed program, a client of its control API, and a pytest plugin."""

from .control import Control, Episode, SeamlineError, Verdict
from .program import find_program

__all__ = ["Control", "Episode", "SeamlineError", "Verdict", "find_program"]
