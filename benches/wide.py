#!/usr/bin/env python3
"""Times the subcommands and the built-in tools on a usual input and on one ten times as large, with a scripted model.

Run it with the Python that `ods data setup` prints. A tool is timed from the command line, and as the cost of one more
call through MCP and in the REPL, which is also the path that the library's `Conversation` takes.
"""

import argparse
import json
import os
import random
import sqlite3
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from itertools import count, cycle
from pathlib import Path

import incident_logs
from scripted_server import ScriptedServer
from timing import scratch_home

SERIAL = count()
COMMANDS = """ask why <app.log|do --print count the errors in the app log|do --dry-run tidy|fix --print sl|explain ls -la
digest app.log|analyze sales.csv -q total|knowledge add notes|knowledge search otter|sessions
sessions search why|memory|undo --list|tools list|mcp list|models|config|privacy|doctor|init zsh|completions zsh|man
machine sample|machine status|machine baseline|machine diff 7d|finetune create j$N -m m -d pairs.jsonl|finetune list
evolve run -n 3|evolve plot -o ~/p.png|evolve diff -o ~/d.pdf|evolve deploy -o ~/deployed$N"""


def lay_out(scale: int) -> None:
    """A usual project: 200 notes, a 5 MB log, 50,000 rows, and 36 days of machine samples. Ten times that is a year."""
    words = ["otter", "river", "stone", "bank", "tide", "moss", "reed", "willow", "heron", "mill", "weir", "ferry"]
    Path("notes").mkdir()
    for number in range(200 * scale):
        Path(f"notes/{number}.md").write_text(" ".join(random.choices(words, k=300)))
    incident_logs.write(
        Path("app.log"), next(iter(incident_logs.FORMATS)), 5_000_000 * scale, "ERROR|db|full", "ERROR|api|late", 0
    )
    Path("sales.csv").write_text("id,amount\n" + "".join(f"{n},{n % 97}.5\n" for n in range(50_000 * scale)))
    Path("pairs.jsonl").write_text('{"prompt": "a b c", "completion": "d e f"}\n' * 2000 * scale)
    Path("run.sh").write_text('# EVOLVE-BLOCK-START\n: first\n# EVOLVE-BLOCK-END\necho "KPI: 1"\n')
    subprocess.run(["ods", "machine", "sample"], check=True)
    store = Path(os.environ["ODS_HOME"], "data/ods.db")
    with sqlite3.connect(store) as db:
        now, detail = db.execute("SELECT at, detail FROM machine_samples").fetchone()
        ages = range(300, int(36.5 * scale * 86_400), 300)
        rows = ((now - age, random.randrange(30), detail if age < 30 * 86_400 else None) for age in ages)
        db.executemany("INSERT INTO machine_samples VALUES (?, ?, 40, 0, 60, 0.4, ?)", rows)
        changes = ((now - age, f"package{age}") for age in ages[::29])
        db.executemany("INSERT INTO machine_changes VALUES (?, 'package', ?, '1', '2')", changes)
    db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    print(f"the store holds {len(ages) // 288} days of samples in {store.stat().st_size / 1e6:.1f} MB")


def calls(scale: int) -> dict[str, Callable[[], tuple[str, object]]]:
    table = [["name", "amount"], *([f"row {n}", n] for n in range(100 * scale))]
    fixed: dict[str, object] = {
        "shell": {"command": "cat app.log"},
        "read_file": {"path": "app.log"},
        "list_dir": {"path": "notes"},
        "search_files": {"pattern": "heron mill"},
        "system_info": {},
        "recall": {"query": "otter"},
        "search_knowledge": {"query": "heron"},
        "describe_data": {"path": "sales.csv"},
        "sql": {"query": "SELECT sum(amount) FROM 'sales.csv'"},
        "python": {"code": "load('sales.csv').amount.sum()"},
        "machine_status": {},
        "machine_baseline": {},
        "machine_changes": {"since": "7d"},
        "list_models": {},
    }
    made: dict[str, Callable[[], tuple[str, object]]] = {
        name: cycle([(name, args)]).__next__ for name, args in fixed.items()
    }
    made["remember"] = lambda: ("remember", {"fact": f"otter {next(SERIAL)}"})
    made["write_file"] = lambda: (
        "write_file",
        {"path": f"out/{next(SERIAL)}.txt", "content": "a line\n" * 100 * scale},
    )
    for ending in ("xlsx", "docx", "pdf"):
        paths = (("create_document", {"path": f"out/{next(SERIAL)}.{kind}", "rows": table}) for kind in cycle([ending]))
        made[f"create_document {ending}"] = paths.__next__
    return made


def ms(line: str, stdin: str = "") -> float:
    began = time.perf_counter()
    environment = os.environ | {"N": str(next(SERIAL))}
    ran = subprocess.run(
        f"exec ods {line}", shell=True, input=stdin, env=environment, capture_output=True, text=True, check=False
    )
    if ran.returncode and line != "doctor" or "error: " in ran.stderr[:300]:
        print(f"ods {line} failed: {ran.stderr[-400:]}", file=sys.stderr)
        return float("nan")
    return 1000 * (time.perf_counter() - began)


def over_mcp(call: Callable[[], tuple[str, object]]) -> float:
    with subprocess.Popen(
        ["ods", "--mode", "apply", "mcp", "serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:

        def ask(method: str, params: object) -> float:
            assert server.stdin and server.stdout
            began = time.perf_counter()
            print(
                json.dumps({"jsonrpc": "2.0", "id": next(SERIAL), "method": method, "params": params}),
                file=server.stdin,
                flush=True,
            )
            failed = '"isError":true' in server.stdout.readline()
            return float("nan") if failed else 1000 * (time.perf_counter() - began)

        ask(
            "initialize",
            {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "b", "version": "1"}},
        )
        return [ask("tools/call", dict(zip(("name", "arguments"), call(), strict=True))) for _ in range(2)][1]


def in_repl(call: Callable[[], tuple[str, object]], server: ScriptedServer) -> float:
    """From the model's second call to the request that carries its result."""
    moments: list[float] = []

    def answer() -> str:
        moments.append(time.perf_counter())
        text = json.dumps(dict(zip(("name", "arguments"), call(), strict=True)))
        return f"<tool_call>{text}</tool_call>" if len(moments) % 2 else "Seen."

    server.next_answer = answer
    ms("--mode apply", f"{call()[0]}\n/clear\n{call()[0]}\n")
    return 1000 * (moments[3] - moments[2]) if len(moments) == 4 else float("nan")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    binary, server, table = parser.parse_args().binary, ScriptedServer(), dict[str, list[float]]()
    with scratch_home(binary) as home:
        for scale in (1, 10):
            os.environ.update(
                OLLAMA_HOST=server.url,
                ODS_HOME=str(home / f"ods{scale}"),
                ODS_DATA__PYTHON=sys.executable,
                ODS_CONTEXT="32768",
            )
            (home / str(scale)).mkdir()
            os.chdir(home / str(scale))
            lay_out(scale)
            for line in COMMANDS.replace("\n", "|").split("|"):
                reply = (
                    "```sql\nSELECT sum(amount) FROM sales\n```"
                    if "analyze" in line
                    else "```sh\nwc -c app.log; : {}\n```"
                )
                server.next_answer = map(reply.format, SERIAL).__next__
                table.setdefault(f"ods {line}", []).append(
                    statistics.median(ms(line) for _ in range(1 if " add " in line else 2))
                )
            for name, call in calls(scale).items():
                tool, args = call()
                times = [ms(f"tools call --yes {tool} -", json.dumps(args)), over_mcp(call), in_repl(call, server)]
                table.setdefault(name, []).extend(times)
    print("| ms | usual (command line, MCP, REPL) | ten times |\n|---|--:|--:|")
    for name, times in table.items():
        halves = times[: len(times) // 2], times[len(times) // 2 :]
        print(f"| {name} |", " | ".join(", ".join(f"{one:.0f}" for one in half) for half in halves), "|")


if __name__ == "__main__":
    main()
