"""SeaweedFS and Seamline, on loopback alone and with none of the caller's AWS settings."""

import json
import os
import random
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path

ROOT = Path(__file__).parents[2]
SEAMLINE = os.environ["SEAMLINE_BIN"]
KEY_ID, SECRET = "tester", "a-secret-for-the-s3-suite"


def free_ports(count: int) -> list[int]:
    """They are below those that the system hands out, so no client takes one while its server is down."""

    def is_free(port: int) -> bool:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return True
        return False

    return list(islice(filter(is_free, random.sample(range(20000, 30000), 1000)), count))


def until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.2)


class SeaweedFS:
    """One server with the bucket `evidence`. It keeps its data and its ports over a restart."""

    def __init__(self, folder: Path):
        self.folder, self.process = folder, None
        parts = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
        self.ports = dict(zip(parts, free_ports(len(parts)), strict=True))
        self.url = f"http://127.0.0.1:{self.ports['s3.port']}"
        user = {"name": "tester", "credentials": [{"accessKey": KEY_ID, "secretKey": SECRET}], "actions": ["Admin"]}
        (folder / "users.json").write_text(json.dumps({"identities": [user]}))

    def start(self) -> None:
        flags = {
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "s3.port.iceberg": 0,
            "s3.config": "users.json",
            "s3.localSocket": "s3.sock",
            "filer.localSocket": "filer.sock",
            "dir": self.folder,
            "master.volumeSizeLimitMB": 64,
            "volume.max": 32,
            "volume.preStopSeconds": 0,
        }
        command = ["weed", "server", "-s3", *(f"-{name}={value}" for name, value in (flags | self.ports).items())]
        env = {"PATH": os.environ["PATH"], "HOME": str(self.folder), "TMPDIR": str(self.folder)}
        with (self.folder / "server.log").open("a") as log:
            self.process = subprocess.Popen(command, cwd=self.folder, env=env, stdout=log, stderr=log)
        until(lambda: self.request("PUT", "evidence") in (200, 409), "the bucket is there")
        until(lambda: self.request("PUT", "evidence/ready", "x" * 4096) == 200, "the store takes objects")

    def stop(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()

    def request(self, method: str, path: str, body: str = "") -> int:
        """Acts on the store behind Seamline's back, and gives the status."""
        signed = ["--aws-sigv4", "aws:amz:us-east-1:s3", "--user", f"{KEY_ID}:{SECRET}"]
        signed += ["--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD", "--header", "Content-Type: text/plain"]
        quiet = ["--silent", "--noproxy", "*", "--max-time", "20", "--output", os.devnull, "-w", "%{http_code}"]
        command = ["curl", *signed, *quiet, "-X", method, "--data-binary", "@-", f"{self.url}/{path}"]
        return int(subprocess.run(command, input=body, capture_output=True, text=True).stdout)


class Seamline:
    """The program, with a folder and a prefix of its own."""

    def __init__(self, folder: Path, store: SeaweedFS, running: ExitStack):
        self.folder, self.running, self.url = folder, running, f"s3://evidence/{folder.name}"
        self.env = {
            "PATH": os.environ["PATH"],
            "SEAMLINE_CONFIG_DIR": str(folder / "keys"),
            "AWS_ENDPOINT_URL": store.url,
            "AWS_ACCESS_KEY_ID": KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET,
        }

    def run(self, *args: object, **env: str) -> subprocess.CompletedProcess:
        command = [SEAMLINE, *map(str, args)]
        done = subprocess.run(command, cwd=self.folder, env=self.env | env, capture_output=True, text=True, timeout=300)
        print(*args, done.stdout[:2000], done.stderr, sep="\n")
        return done

    def json(self, *args: object) -> dict:
        return json.loads(self.run(*args, "--format", "json").stdout)

    def start(self, name: str, *args: object) -> subprocess.Popen:
        """Starts it in the background, and waits until it listens. What it says goes to NAME.log."""
        with (self.folder / f"{name}.log").open("w") as log:
            process = subprocess.Popen([SEAMLINE, *map(str, args)], cwd=self.folder, env=self.env, stderr=log)
        self.running.callback(process.wait)
        self.running.callback(process.kill)
        until(lambda: "listening on" in self.said(name) or process.poll() is not None, f"{name} listens")
        assert process.poll() is None, self.said(name)
        return process

    def said(self, name: str) -> str:
        return (self.folder / f"{name}.log").read_text()

    def write(self, name: str, document: object) -> str:
        (self.folder / name).write_text(json.dumps(document))
        return name

    def statuses(self, location: str) -> dict[str, str]:
        return {each["stream"]: each["status"] for each in self.json("log", "verify", location)["streams"]}
