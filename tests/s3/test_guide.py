"""The commands of the production guide that need a store."""

import os
from pathlib import Path

from pages import Shell

from rig import ROOT, SEAMLINE


def test_the_production_guide_ships_evidence_that_verifies(seamline):
    seamline.run("import", ROOT / "examples/recorded/transcripts.jsonl", "--evidence", "evidence").check_returncode()
    path = os.pathsep.join([str(Path(SEAMLINE).parent), seamline.env["PATH"]])
    with Shell(seamline.folder, seamline.env | {"PATH": path}) as shell:
        shell.run("seamline keys > seamline.pub")
        shell.follow("docs/guides/production.md", "s3")
    assert seamline.statuses("s3://evidence/production") == seamline.statuses("evidence") != {}
