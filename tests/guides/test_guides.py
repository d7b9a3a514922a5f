"""The README and the guides do what they show."""

import shlex

from pages import ROOT

# The README shows its catch without the set-up, which the first guide has. Its `cargo run` gets the program that cargo
# has built for this suite.
README_SET_UP = """
```console
$ cd examples/watch && python shop.py
$ python -m model optimist --port 7430 &
listening on http://127.0.0.1:7430
$ export OPENAI_BASE_URL=http://127.0.0.1:7430/v1 OPENAI_API_KEY=none
$ cargo() { [ "$1 $2" = "run --" ] && seamline "${@:3}"; }
```
"""


def test_function_tools(shell):
    shell.follow("docs/guides/function-tools.md")


def test_coding_agents(shell):
    logs = shlex.quote(str(ROOT / "tests/data/logs/claude-code"))
    shell.run(f"mkdir ~/.claude && cp -R {logs} ~/.claude/projects")
    shell.follow("docs/guides/coding-agents.md")


def test_production(shell):
    shell.follow("docs/guides/production.md")


def test_readme(shell):
    shell.follow_text(README_SET_UP)
    shell.follow("README.md")
