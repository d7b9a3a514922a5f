"""DuckDB reads the Parquet export."""

import json
import re
import subprocess
from collections import Counter

from rig import ROOT, free_ports

CLAIMS = ROOT / "examples/systems/claims"
OFFLINE = "set autoinstall_known_extensions = false; set autoload_known_extensions = false;"


def test_the_documented_query_gives_the_failure_rate_by_tool(seamline):
    def query(sql: str) -> list[dict]:
        command = ["duckdb", "-no-init", "-json", "-c", OFFLINE + sql]
        return json.loads(subprocess.check_output(command, cwd=seamline.folder))

    mesh = (CLAIMS / "seamline.yaml").read_text() + f"ship: {{ to: '{seamline.url}' }}\n"
    (seamline.folder / "seamline.yaml").write_text(mesh)
    seamline.env |= dict(zip(["AGENT_PORT", "TOOLS_PORT"], map(str, free_ports(2)), strict=True))
    seamline.env |= {"SEAMLINE_DEFECT": "blind-retry"}
    verdicts = seamline.json("run", CLAIMS / "catalog.yaml", "--faults", "all")["episodes"]
    seamline.run("log", "export", seamline.url, "--catalog", CLAIMS / "catalog.yaml").check_returncode()

    episodes = map(json.loads, seamline.run("log", "episodes", "runs/latest/evidence").stdout.splitlines())
    calls = [call for episode in episodes for call in episode["calls"] if call["origin"] == "wire"]
    calls = [call for call in calls if "fault" not in call]
    made = Counter(call["tool"] for call in calls)
    failed = Counter(call["tool"] for call in calls if call["outcome"] != "ok")
    [documented] = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/parquet.md").read_text(), re.DOTALL)
    rates = {row["tool"]: (row["calls"], row["failure_rate"]) for row in query(documented)}
    assert rates == {tool: (count, failed[tool] / count) for tool, count in made.items()}
    assert 0 < failed.total() < made.total()

    rows = query("select episode, status, codes, faults from 'export/verdicts.parquet'")
    expected = [[each["id"], each["status"], each["codes"], each.get("faults", [])] for each in verdicts]
    assert [list(row.values()) for row in rows] == expected
    assert any("STATE.DUPLICATE_EFFECT" in row["codes"] for row in rows)
    assert query("select distinct typeof(time) as t from 'export/calls.parquet'") == [{"t": "TIMESTAMP WITH TIME ZONE"}]
