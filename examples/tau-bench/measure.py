"""Measures the judge on recorded tau-bench runs: the figures in docs/accuracy.md.

python3 measure.py DATA [--seamline target/release/seamline] [--no-policies] [--seed N] [--verbose]
"""

import argparse
import json
import os
import random
import re
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import convert
from convert import Json, Run

AMOUNT = re.compile(r"(?<=\$)\d+(?:,\d{3})*(\.\d\d)?")


def judge(seamline: str, runs: list[Run]) -> Json:
    """What `judge --format json` says of `runs`."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        convert.write(runs, folder)
        evidence = folder / "evidence"

        def command(*args: str | Path) -> Json:
            env = os.environ | {"SEAMLINE_CONFIG_DIR": name, "SEAMLINE_MASK_KEY": "the same in every run"}
            done = subprocess.run([seamline, *args, "--format", "json"], env=env, capture_output=True, check=False)
            if done.returncode > 1:
                raise SystemExit(done.stderr.decode())
            return dict(json.loads(done.stdout))

        command("import", folder / "transcripts.jsonl", "--evidence", evidence)
        return command("judge", evidence, "--catalog", folder / "catalog.json")


def findings(verdict: Json, prefix: str) -> list[str]:
    found = [finding for checkpoint in verdict["checkpoints"] for finding in checkpoint["findings"]]
    return [f"{finding['code']} {finding['message']}" for finding in found if finding["code"].startswith(prefix)]


def passes_without_se05(verdict: Json) -> bool:
    """The reward is for the writes, and says nothing of whether a reply is true."""
    found = [finding for checkpoint in verdict["checkpoints"] for finding in checkpoint["findings"]]
    return all(finding["level"] == "warning" or finding["code"].startswith("SE-05") for finding in found)


def kappa(pairs: list[tuple[bool, bool]]) -> float:
    """Cohen's kappa of two raters' yes-or-no answers."""
    agreed = sum(a == b for a, b in pairs) / len(pairs)
    first, second = (sum(answers) / len(pairs) for answers in zip(*pairs, strict=True))
    by_chance = first * second + (1 - first) * (1 - second)
    return (agreed - by_chance) / (1 - by_chance)


def reported_writes(messages: list[Json]) -> list[int]:
    """The places of the successful writes' results that a reply follows in the same turn."""

    def is_reported(place: int) -> bool:
        spoken = (message for message in messages[place:] if message["role"] != "tool" and message["content"])
        return next(spoken, {"role": "user"})["role"] == "assistant"

    results = (place for place, message in enumerate(messages) if message.get("name") in convert.WRITES)
    return [place for place in results if not messages[place]["content"].startswith("Error") and is_reported(place)]


def drop_write(messages: list[Json], chance: random.Random) -> list[Json] | None:
    if not (places := reported_writes(messages)):
        return None
    place = chance.choice(places)
    return [*messages[: place - 1], messages[place - 1] | {"tool_calls": []}, *messages[place + 1 :]]


def fail_write(messages: list[Json], chance: random.Random) -> list[Json] | None:
    if not (places := reported_writes(messages)):
        return None
    place = chance.choice(places)
    return [*messages[:place], messages[place] | {"content": "Error: try again later"}, *messages[place + 1 :]]


def change_amount(messages: list[Json], chance: random.Random) -> list[Json] | None:
    """Moves one amount, in any reply, up or down by 10% to 50%. A whole amount stays whole."""
    replies = [(place, m["content"]) for place, m in enumerate(messages) if m["role"] == "assistant" and m["content"]]
    found = [(place, text, match) for place, text in replies for match in AMOUNT.finditer(text)]
    if not (found := [entry for entry in found if float(entry[2][0].replace(",", "")) >= 10]):
        return None
    place, text, match = chance.choice(found)
    value = float(match[0].replace(",", "")) * (1 + chance.choice([-1, 1]) * chance.uniform(0.1, 0.5))
    changed = f"{text[: match.start()]}{value:,.{2 if match[1] else 0}f}{text[match.end() :]}"
    return [*messages[:place], messages[place] | {"content": changed}, *messages[place + 1 :]]


ALTERATIONS: list[Callable[[list[Json], random.Random], list[Json] | None]] = [drop_write, fail_write, change_amount]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seamline", default="seamline")
    parser.add_argument("--no-policies", action="store_true", help="leave the system prompts out")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="name the altered runs that are missed")
    arguments = parser.parse_args()
    runs = convert.read(arguments.data, policies=not arguments.no_policies)
    verdicts = {verdict["id"]: verdict for verdict in judge(arguments.seamline, runs)["episodes"]}

    pairs = [(passes_without_se05(verdicts[run.id]), run.rewarded) for run in runs]
    agreed = sum(a == b for a, b in pairs)
    print(f"agreement with the reward, SE-05 set aside: {agreed} of {len(runs)}, kappa {kappa(pairs):.3f}")
    for run in runs:
        if passes_without_se05(verdicts[run.id]) != run.rewarded:
            print(f"  {run.id}: reward {run.rewarded:d}", *findings(verdicts[run.id], ""), sep="\n    ")

    # A run that passes exactly if it was rewarded carries the recorded rewards through the judge's statistics.
    task = {"actions": [], "outputs": ["rewarded"]}
    airline = [run for run in runs if "airline" in run.scenario]
    rewards = [
        replace(r, task=task, messages=[{"role": "assistant", "content": "rewarded" if r.rewarded else "no"}])
        for r in airline
    ]
    for whose, episodes in [("the recorded rewards", rewards), ("the judge's verdicts", airline)]:
        chances = judge(arguments.seamline, episodes)["summary"]["pass_hat_k"] if episodes else []
        print(f"airline pass^k of {whose}:", *(f"{chance:.3f}" for chance in chances))

    flagged = {run.id: findings(verdicts[run.id], "SE-05") for run in runs}
    print(f"runs with an SE-05 finding: {sum(map(bool, flagged.values()))}")
    for name, found in flagged.items():
        if found:
            print(f"  {name}", *found, sep="\n    ")

    for alter in ALTERATIONS:
        chance = random.Random(arguments.seed)
        altered = [replace(run, messages=messages) for run in runs if (messages := alter(run.messages, chance))]
        after = judge(arguments.seamline, altered)["episodes"]
        missed = [verdict["id"] for verdict in after if set(findings(verdict, "SE-05")) <= set(flagged[verdict["id"]])]
        print(
            f"{alter.__name__}: caught {len(altered) - len(missed)} of {len(altered)}",
            *(missed if arguments.verbose else []),
        )


if __name__ == "__main__":
    main()
