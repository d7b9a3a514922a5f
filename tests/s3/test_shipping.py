"""Sidecars ship to a store that comes and goes, and what is judged from there is what is judged at home."""

import json
import shutil

import pytest

from rig import ROOT, Seamline, free_ports, until

CATALOG = ROOT / "examples/systems/desk/catalog.yaml"
RECORDED = ROOT / "examples/recorded/transcripts.jsonl"
IDENTITY = {"secret": "for-this-example-only-and-known-to-all", "issuer": "quillon", "audience": "desk"}
SIDECARS = {"accounts": "a2a", "billing": "a2a", "tools": "mcp"}


class Desk:
    """The example desk with a sidecar before each of three parts, each with a folder of its own in `hosts`."""

    def __init__(self, seamline: Seamline):
        self.seamline, ship = seamline, {"to": seamline.url, "every": "500ms"}
        agent, *ports = free_ports(10)
        flags, peers = ["--listen", f"agent={agent}", "--defect", "failure-handed-on"], []
        for name, protocol in SIDECARS.items():
            own, relay, control = ports.pop(), ports.pop(), ports.pop()
            path = "/mcp" if protocol == "mcp" else ""
            relays = {name: {"protocol": protocol, "listen": relay, "upstream": f"http://127.0.0.1:{own}{path}"}}
            mesh = {"evidence": f"hosts/{name}", "ship": ship, "control": {"listen": control}, "relays": relays}
            state = {"db": {"sqlite": "data/desk.db"}} if name == "tools" else {}
            seamline.write(f"{name}.yaml", mesh | {"identity": IDENTITY, "state": state})
            flags += ["--listen", f"{name}={own}", "--relay", f"{name}=http://127.0.0.1:{relay}{path}"]
            peers.append(f"http://127.0.0.1:{control}")
        a2a = {"url": f"http://127.0.0.1:{agent}", "extract": {"intent": "$.intent", "trace": "$.steps"}}
        driver = {"a2a": a2a, "reset": f"http://127.0.0.1:{own}/reset"}
        seamline.write("seamline.yaml", {"peers": peers, "identity": IDENTITY, "agent": driver})
        seamline.start("desk", "example", "desk", *flags)
        self.sidecars = {name: self.start(name) for name in SIDECARS}

    def start(self, name: str):
        return self.seamline.start(name, "up", "-c", f"{name}.yaml", "--make-token")

    def play(self, *flags: str) -> int:
        """Plays a campaign. Of its evidence only the runner's own is kept, so that no copy hides a sidecar's loss."""
        results = self.seamline.json("run", CATALOG, *flags)
        evidence = self.seamline.folder / "runs" / results["run"] / "evidence"
        ignore = shutil.ignore_patterns("peers")
        shutil.copytree(evidence, self.seamline.folder / "hosts/runner", ignore=ignore, dirs_exist_ok=True)
        return results["summary"]["episodes"]

    def wait_until_all_say(self, words: str) -> None:
        until(lambda: all(words in self.seamline.said(name) for name in SIDECARS), f"the sidecars say `{words}`")


def test_three_sidecars_ship_through_an_outage_and_three_shards_agree_with_the_folders(seamline, store):
    desk = Desk(seamline)
    played = desk.play("--scenario", "refund", "--faults", "all")
    at_home = seamline.statuses("hosts").keys() - seamline.statuses("hosts/runner").keys()
    until(lambda: seamline.statuses(seamline.url).keys() == at_home, "live streams are shipped too")
    assert set(seamline.statuses(seamline.url).values()) <= {"closed", "crashed"}

    store.stop()
    played += desk.play("--faults", "all")
    desk.wait_until_all_say("shipping is held up")
    # One is killed with its backlog, and another gives up on the store as it stops.
    desk.sidecars["billing"].kill()
    desk.sidecars["tools"].terminate()
    assert (desk.sidecars["billing"].wait(), desk.sidecars["tools"].wait()) == (-9, 0)
    assert "not all evidence was shipped" in seamline.said("tools")
    desk.sidecars |= {name: desk.start(name) for name in ("billing", "tools")}
    desk.wait_until_all_say("shipping is held up")

    store.start()
    desk.wait_until_all_say("shipping has caught up")
    played += desk.play("--scenario", "refund")
    for sidecar in desk.sidecars.values():
        sidecar.terminate()
        assert sidecar.wait() == 0
    assert seamline.run("log", "ship", "hosts/runner", seamline.url).returncode == 0

    assert seamline.statuses(seamline.url) == seamline.statuses("hosts")
    assert seamline.run("log", "cat", seamline.url).stdout == seamline.run("log", "cat", "hosts").stdout
    judge = ("judge", "--catalog", CATALOG)
    parts = [seamline.write(f"{i}.json", seamline.json(*judge, seamline.url, "--shard", f"{i}/3")) for i in range(3)]
    merged, local = seamline.run("merge", *parts, "--format", "json"), seamline.run(*judge, "hosts", "--format", "json")
    assert (merged.returncode, merged.stdout) == (local.returncode, local.stdout)
    summary = json.loads(merged.stdout)["summary"]
    assert (summary["episodes"], summary["not_evaluated"]) == (played, 0)
    assert summary["passed"] > summary["failed"] > 0


def test_a_folder_is_deleted_only_where_the_store_gives_the_same_bytes_back(seamline, store):
    for host in "ab":
        seamline.run("import", RECORDED, "--evidence", f"evidence/{host}").check_returncode()
    assert [seamline.json("log", "ship", "evidence", seamline.url)["segments"] for _ in range(2)] == [2, 0]

    [spoiled] = (seamline.folder / "evidence/a").iterdir()
    key = f"{seamline.url.removeprefix('s3://')}/a/{spoiled.name}/000000.jsonl"
    assert store.request("PUT", key, (spoiled / "000000.jsonl").read_text().replace("refund", "REFUND")) == 200

    assert seamline.run("log", "ship", "evidence", seamline.url, "--delete-shipped").returncode == 1
    assert seamline.statuses("evidence") == {spoiled.name: "closed"}
    assert list(seamline.statuses(seamline.url).values()) == ["tampered", "closed"]


@pytest.mark.parametrize(
    ("url", "env", "message"),
    [
        ("s3://evidence/x", {"AWS_SECRET_ACCESS_KEY": ""}, "there are no credentials"),
        ("s3://evidence/x", {"AWS_SECRET_ACCESS_KEY": "wrong"}, "403"),
        ("s3://evidence/x", {"AWS_ACCESS_KEY_ID": "two\nlines"}, "AWS_ACCESS_KEY_ID cannot be used"),
        ("s3://evidence/x", {"AWS_ENDPOINT_URL": "127.0.0.1:1"}, "AWS_ENDPOINT_URL cannot be used"),
        ("s3://no-such-bucket", {}, "check that the bucket exists"),
        ("s3://evidence/../x", {}, "write a bucket and a prefix"),
    ],
)
def test_a_store_that_cannot_be_used_is_bad_input(seamline, url, env, message):
    judged = seamline.run("judge", url, **env)
    assert (judged.returncode, judged.stdout) == (2, "")
    assert message in judged.stderr


def test_an_empty_prefix_is_no_pass(seamline):
    judged = seamline.run("judge", seamline.url)
    assert judged.returncode == 1
    assert f"no episode to judge in {seamline.url}" in judged.stderr
