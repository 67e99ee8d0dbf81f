#!/usr/bin/env python3
"""Times the subcommands and the built-in tools on a usual input and on one ten times as large, with a scripted model.

Run it with the Python that `ods data setup` prints. A tool is timed from the command line, and as the cost of one more
call through MCP, in the REPL, and through the library by way of `examples/embed.rs`, which refuses what would be asked.
"""

import argparse
import json
import os
import random
import shutil
import sqlite3
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from itertools import count, cycle
from pathlib import Path

import incident_logs
from mcp_client import served
from scripted_server import ScriptedServer
from timing import scratch_home

Call = Callable[[], tuple[str, object]]
SERIAL = count()
COMMANDS = """ask why <app.log|do --print count the errors in the app log|do --dry-run tidy|fix --print sl|explain ls -la
digest app.log|analyze sales.csv -q total|knowledge add notes|knowledge search otter|sessions
sessions search why|memory|undo --list|tools list|mcp list|models|config|privacy|doctor|init zsh|completions zsh|man
machine sample|machine status|machine baseline|machine diff 7d|finetune create j$N -m m -d pairs.jsonl|finetune list
evolve run -n 3|evolve plot -o ~/p.png|evolve diff -o ~/d.pdf|evolve deploy -o ~/deployed$N
do --yes tidy|undo|resume </dev/null|setup|mcp add s$N -- ods mcp serve|mcp remove s$((N - 2))"""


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
    shutil.copy("sales.csv", "copy.csv")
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


def calls(scale: int, url: str) -> dict[str, Call]:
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
        "web_search": {"query": "heron"},
        "find_tools": {"query": "open a table"},
        "add_knowledge": {"path": "notes"},
    }
    made: dict[str, Call] = {name: cycle([(name, args)]).__next__ for name, args in fixed.items()}
    made["remember"] = lambda: ("remember", {"fact": f"otter {next(SERIAL)}"})
    made["fetch_url"] = lambda: ("fetch_url", {"url": f"{url}/page?{next(SERIAL)}"})
    edits = cycle([("id,amount", "id,price"), ("id,price", "id,amount")])
    made["edit_file"] = lambda: (
        "edit_file",
        dict(zip(("path", "old", "new"), ("copy.csv", *next(edits)), strict=True)),
    )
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
        f"exec {line}", shell=True, input=stdin, env=environment, capture_output=True, text=True, check=False
    )
    if ran.returncode and line != "ods doctor" or "error: " in ran.stderr[:300]:
        print(f"{line} failed: {ran.stderr[-400:]}", file=sys.stderr)
        return float("nan")
    return 1000 * (time.perf_counter() - began)


def is_result(reply: str) -> bool:
    return not json.loads(reply).get("result", {"isError": True}).get("isError")


def over_mcp(call: Call) -> float:
    with served() as ask:
        ask(*call())
        began = time.perf_counter()
        reply, ended = ask(*call()), time.perf_counter()
        return 1000 * (ended - began) if is_result(reply) else float("nan")


def in_turn(call: Call, server: ScriptedServer, line: str) -> float:
    """From the model's second call of the tool to the request that carries its result."""
    moments: list[float] = []
    # The same call twice in a row would not be run again.
    replies = [call(), ("list_dir", {"path": "."}), call()]

    def answer() -> str:
        moments.append(time.perf_counter())
        text = json.dumps(dict(zip(("name", "arguments"), replies.pop(0), strict=True))) if replies else ""
        return f"<tool_call>{text}</tool_call>" if text else "Seen."

    server.next_answer = answer
    ms(line.format(replies[0][0]))
    has_run = len(moments) == 4 and not json.loads(server.last_chat)["messages"][-1]["content"].startswith("error: ")
    return 1000 * (moments[3] - moments[2]) if has_run else float("nan")


def web(server: ScriptedServer, scale: int) -> None:
    """A page of 100 KB, and a search engine with ten results."""
    paragraphs = "<p>The heron stands by the weir, and waits for the tide to turn at the old mill.</p>" * 1200 * scale
    found = [{"title": "Herons", "url": f"{server.url}/page", "content": "By the weir."}] * 10 * scale
    server.pages["/page"] = "text/html", f"<html><title>Herons</title><article>{paragraphs}</article></html>"
    server.pages["/search"] = "application/json", json.dumps({"results": found})
    os.environ.update(ODS_SEARCH__ENGINE="searxng", ODS_SEARCH__URL=server.url)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    binary, server, table = parser.parse_args().binary, ScriptedServer(), dict[str, list[float]]()
    with scratch_home(binary, binary.with_name("examples") / "embed") as home:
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
            web(server, scale)
            for line in COMMANDS.replace("\n", "|").split("|"):
                reply = (
                    "```sql\nSELECT sum(amount) FROM sales\n```"
                    if "analyze" in line
                    else "```sh\nwc -c app.log >size{}\n```"
                    if "--yes" in line
                    else "```sh\nwc -c app.log; : {}\n```"
                )
                server.next_answer = map(reply.format, SERIAL).__next__
                table.setdefault(f"ods {line}", []).append(
                    statistics.median(ms(f"ods {line}") for _ in range(1 if "knowledge add" in line else 2))
                )
            for name, call in calls(scale, server.url).items():
                tool, args = call()
                times = [ms(f"ods tools call --yes {tool} -", json.dumps(args)), over_mcp(call)]
                times += [
                    in_turn(call, server, line) for line in ("ods --yes <<E\n{}\nE", "env ODS_MODE=apply embed {}")
                ]
                table.setdefault(name, []).extend(times)
    print("| ms | usual (command line, MCP, REPL, library) | ten times |\n|---|--:|--:|")
    for name, times in table.items():
        halves = times[: len(times) // 2], times[len(times) // 2 :]
        print(f"| {name} |", " | ".join(", ".join(f"{one:.1f}" for one in half) for half in halves), "|")


if __name__ == "__main__":
    main()
