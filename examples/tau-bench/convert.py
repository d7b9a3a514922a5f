"""Turns recorded tau-bench runs into transcripts and a catalog for Seamline.

    python3 convert.py DATA OUT
    seamline import OUT/transcripts.jsonl --evidence OUT/evidence --error-pattern '^Error'
    judge OUT/evidence --catalog OUT/catalog.json

DATA holds runs as `*.jsonl.gz`, with `airline` or `retail` in each name, and may hold `policy-DOMAIN.md`.
tau-bench is by Yao, Shinn, Razavi and Narasimhan (Sierra, MIT licence), arXiv:2406.12045.
"""

import argparse
import gzip
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

HAND_OVER = "transfer_to_human_agents"
WRITES = {
    "book_reservation",
    "cancel_reservation",
    "send_certificate",
    "update_reservation_baggages",
    "update_reservation_flights",
    "update_reservation_passengers",
    "cancel_pending_order",
    "exchange_delivered_order_items",
    "return_delivered_order_items",
    "modify_user_address",
    "modify_pending_order_address",
    "modify_pending_order_items",
    "modify_pending_order_payment",
}


@dataclass
class Run:
    """One recorded conversation, and the benchmark's verdict on it."""

    id: str
    scenario: str
    task: Json
    messages: list[Json]
    rewarded: bool


def read(folder: Path, *, policies: bool = True) -> list[Run]:
    """The runs in `folder`. The agent's system prompt is put back unless `policies` is off."""
    runs = []
    for path in sorted(folder.glob("*.jsonl.gz")):
        name = path.name.removesuffix(".jsonl.gz")
        policy = folder / f"policy-{'airline' if 'airline' in name else 'retail'}.md"
        system = [{"role": "system", "content": policy.read_text("utf-8")}] if policies and policy.exists() else []
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            for run in map(json.loads, lines):
                # Files are different agents, so their runs of one task are not repeats of each other.
                scenario = f"{name}-{run['task_id']}"
                messages = system + run["traj"]
                runs.append(
                    Run(f"{scenario}/{run['trial']}", scenario, run["info"]["task"], messages, run["reward"] == 1)
                )
    if not runs:
        raise SystemExit(f"there is no *.jsonl.gz in {folder}; give the folder that holds the runs")
    return runs


def catalog(runs: list[Run]) -> Json:
    """A scenario for each task: its writes and no others, and its outputs."""
    calls = [call for run in runs for message in run.messages for call in message.get("tool_calls") or []]
    tools = WRITES | {call["function"]["name"] for call in calls}
    return {
        "version": 1,
        "tools": {
            tool: {"effect": "write" if tool in WRITES else "read", "ends": tool == HAND_OVER} for tool in sorted(tools)
        },
        "scenarios": [
            {"id": name, "expect": expect(task)} for name, task in {r.scenario: r.task for r in runs}.items()
        ],
    }


def expect(task: Json) -> Json:
    required = [required_call(action) for action in task["actions"] if action["name"] in WRITES]
    return {
        "plan": {"terminates": True},
        "action": {"required": required, "other_writes": "forbidden"},
        "output": {"mentions": task["outputs"]},
    }


def required_call(action: Json) -> Json:
    args = dict(action["kwargs"])
    # The items to return are a set. In an exchange they pair with `new_item_ids`, so there the order counts.
    if "item_ids" in args and "new_item_ids" not in args:
        args["item_ids"] = {"$unordered": args["item_ids"]}
    return {"tool": action["name"], "args": args}


def write(runs: list[Run], out: Path) -> None:
    """Writes `transcripts.jsonl` and `catalog.json`."""
    out.mkdir(parents=True, exist_ok=True)
    lines = (json.dumps({"id": run.id, "scenario": run.scenario, "messages": run.messages}) + "\n" for run in runs)
    (out / "transcripts.jsonl").write_text("".join(lines), "utf-8")
    (out / "catalog.json").write_text(json.dumps(catalog(runs), indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    write(read(arguments.data), arguments.out)
