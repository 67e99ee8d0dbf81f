#!/usr/bin/env python3
"""Asks why, of logs with a planted cause. Without --ollama it only checks that the cause reaches the model."""

import argparse
import json
import os
import re
import statistics
import subprocess
import time
from pathlib import Path

import incident_logs
import peers
from real_model import add_model_options, rows_of
from scripted_server import ScriptedServer
from timing import scratch_home


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_model_options(parser)
    parser.add_argument("--every", type=int, default=1, help="take only every nth incident")
    parser.add_argument("--largest", type=float, default=1e9, help="leave out logs of more bytes than this")
    parser.add_argument("--seed", type=int, default=100, help="the digest was tuned on the logs of seed 0")
    parser.add_argument("--systems", nargs="+", default=["ods"], choices=["ods", "aichat", "sgpt", "oshell"])
    parser.add_argument("--verbose", action="store_true")
    args = parser.parse_args()
    rows = [(seed, row) for seed, row in enumerate(rows_of("incidents.tsv")) if int(row[1]) <= args.largest]
    rows, programs, scripted = rows[:: args.every], peers.install(), ScriptedServer()
    commands: dict[str, list[str | Path]] = {
        "aichat": [programs["aichat"]],
        "sgpt": [programs["sgpt"], "--no-cache"],
        "oshell": [programs["oshell"], "ask"],
    }
    scripted.answer = "Noted."
    with scratch_home(args.binary) as home:
        own = {"OLLAMA_HOST": args.ollama or scripted.url, "ODS_MODEL": args.model if args.ollama else ""}
        for_peers = peers.configure(home, args.ollama, args.model) if args.ollama else {}
        print("| system | incidents | cause named | median s |\n|---|--:|--:|--:|")
        for system in args.systems:
            named, seconds, environment = 0, [], os.environ | (for_peers if system in commands else own)
            for seed, (style, size, question, cause, symptom, pattern) in rows:
                incident_logs.write(Path("log"), style, int(size), cause, symptom, args.seed + seed)
                argv, began = ["timeout", "150", *commands.get(system, ["ods", "ask"]), question], time.perf_counter()
                with open("log") as log:
                    answer = subprocess.run(
                        argv, stdin=log, env=environment, capture_output=True, text=True, check=False
                    ).stdout
                seconds.append(time.perf_counter() - began)
                if not args.ollama:
                    answer = json.loads(scripted.last_chat)["messages"][-1]["content"]
                is_named = bool(re.search(pattern, answer, re.IGNORECASE))
                named += is_named
                if args.verbose:
                    print(
                        f"{seed} {'named' if is_named else 'MISSED'} {seconds[-1]:.1f} s, {style} {size}: {cause}\n{answer}",
                        flush=True,
                    )
            print(f"| {system} | {len(rows)} | {named} | {statistics.median(seconds):.1f} |", flush=True)


if __name__ == "__main__":
    main()
