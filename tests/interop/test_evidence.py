"""A verifier written from docs/evidence.md alone, with another language's cryptography."""

import hashlib
import json
import os
import subprocess
from pathlib import Path

import pytest
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

TRANSCRIPTS = Path(__file__).parents[2] / "examples/recorded/transcripts.jsonl"


def verify(stored):
    """Returns the kinds of a closed stream's records, or raises."""
    lines = stored.splitlines(keepends=True)
    records = [json.loads(line) for line in lines]
    assert [record["seq"] for record in records] == list(range(len(records)))
    signer = Ed25519PublicKey.from_public_bytes(bytes.fromhex(records[0]["signer"]))
    link = hashlib.sha256()
    for line, record in zip(lines, records, strict=True):
        if record["kind"] == "seal":
            assert record["chain"] == link.hexdigest()
            signer.verify(bytes.fromhex(record["sig"]), line[: line.rindex(b',"sig":"')])
            link = hashlib.sha256()
        link.update(line)
    kinds = [record["kind"] for record in records]
    assert (kinds[0], kinds[-2:]) == ("open", ["close", "seal"])
    return kinds


def test_the_documented_checks_accept_a_stream_and_reject_an_edit(tmp_path):
    environment = {**os.environ, "SEAMLINE_CONFIG_DIR": str(tmp_path / "keys")}
    subprocess.run([os.environ["SEAMLINE_BIN"], "import", TRANSCRIPTS], cwd=tmp_path, env=environment, check=True)
    [segment] = tmp_path.glob("evidence/*/*.jsonl")
    stored = segment.read_bytes()

    assert "call" in verify(stored)
    with pytest.raises(AssertionError):
        verify(stored.replace(b"A-1001", b"A-1002", 1))
    *earlier, last_seal = stored.splitlines(keepends=True)
    with pytest.raises(InvalidSignature):
        verify(b"".join(earlier) + last_seal.replace(b"agent", b"state"))
