"""An exported record, before the official TRACE suite and SDK."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from agentrust_trace import verify_record
from cryptography.exceptions import InvalidSignature

TRANSCRIPTS = Path(__file__).parents[2] / "examples/recorded/transcripts.jsonl"


def seamline(folder, *args):
    env = {"SEAMLINE_CONFIG_DIR": str(folder / "keys")}
    return subprocess.run([os.environ["SEAMLINE_BIN"], *args], cwd=folder, env=env, capture_output=True, text=True)


def exit_codes(folder, record, level="0"):
    """Those of the suite, and of Seamline."""
    (folder / "record.json").write_text(json.dumps(record))
    suite = [Path(sys.executable).with_name("trace-tests"), "verify", "--record", "record.json", "--level", level]
    ours = seamline(folder, "trace", "verify", "record.json", "--level", level)
    return subprocess.run(suite, cwd=folder).returncode, ours.returncode


@pytest.fixture
def record(tmp_path):
    assert seamline(tmp_path, "import", TRANSCRIPTS, "--evidence", "evidence").returncode == 0
    episode = json.loads(TRANSCRIPTS.read_text().splitlines()[0])["id"]
    claims = ["--data-class", "intérnal 😀", "--nonce", "bm9uY2U"]
    return json.loads(seamline(tmp_path, "trace", "export", "evidence", "--episode", episode, *claims).stdout)


def test_the_suite_passes_it_at_level_0_and_no_higher(tmp_path, record):
    assert exit_codes(tmp_path, record) == (0, 0)
    assert exit_codes(tmp_path, record, level="1") == (1, 1)


def test_the_sdk_accepts_it(record):
    assert verify_record(record, record["cnf"]["jwk"], expected_nonce="bm9uY2U")


def test_an_edited_record_fails_all_three(tmp_path, record):
    record["tool_transcript"]["call_count"] += 1
    assert exit_codes(tmp_path, record) == (1, 1)
    with pytest.raises(InvalidSignature):
        verify_record(record, record["cnf"]["jwk"])
