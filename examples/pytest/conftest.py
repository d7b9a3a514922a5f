"""Starts the tools and two sidecars. Leave this out if yours are already running."""

import os
import secrets
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

HERE = Path(__file__).parent
SEAMLINE = os.environ.get("SEAMLINE_BIN", "seamline")


@pytest.fixture(scope="session")
def control(tmp_path_factory):
    """A client of the control API."""
    folder, token = tmp_path_factory.mktemp("seamline"), secrets.token_hex()
    shared = {"SEAMLINE_CONTROL_TOKEN": token, "SEAMLINE_CONFIG_DIR": str(folder / "keys")}

    def sidecar(name, **env):
        command = [SEAMLINE, "up", "-c", HERE / f"{name}.yaml", "--evidence", folder / name]
        return running(command, "control", shared | env)

    with (
        running([sys.executable, HERE / "shop.py"], "shop", {}) as shop,
        sidecar("payments", SHOP_URL=f"{shop}/mcp") as payments,
        sidecar("orders", SHOP_URL=f"{shop}/mcp", PAYMENTS_CONTROL_URL=payments) as orders,
        httpx.Client(base_url=f"{orders}/v1", headers={"Authorization": f"Bearer {token}"}, timeout=60) as client,
    ):
        yield client


@contextmanager
def running(command, listener, env):
    """Runs a server, and gives the URL of its listener once that is ready."""
    with subprocess.Popen(command, env=os.environ | env, stderr=subprocess.PIPE, text=True) as process:
        try:
            for line in process.stderr:
                print(line, end="")
                if line.startswith(f"{listener}: listening on"):
                    break
            else:
                pytest.fail(f"{command} did not start")
            yield line.split()[-1]
        finally:
            process.terminate()
