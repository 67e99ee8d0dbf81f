#!/usr/bin/env python3
"""Counts the runs that `ods evolve`, greedy hill-climbing and OpenEvolve need to reach a score, and times the runner.

Run it with the Python that `ods data setup` prints. Without --ollama it only times the runner.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
import time
from itertools import count
from pathlib import Path

from real_model import add_model_options, chat
from scripted_server import ScriptedServer
from timing import scratch_home, verdict

PROBLEMS = {"xor": ("xor.py", 1.0), "curve": ("main.py", 0.9), "wine": ("train.py", 0.95)}
BLOCK = re.compile(r"(?s)(BLOCK[_-]START\n)(.*?)( *# \S*BLOCK[_-]END)")
# Candidates that were run, all runs of the command, and the best score.
Effort = tuple[int, int, float]


def score(script: str) -> float:
    ran = subprocess.run(["timeout", "30", sys.executable, "-B", script], capture_output=True, text=True, check=False)
    found = re.findall(r"KPI: (-?[\d.]+)", ran.stdout)
    return float(found[-1]) if found and ran.returncode == 0 else -1e9


def with_ods(script: str, target: float, seed: int, args: argparse.Namespace) -> Effort:
    limits = ["--target", str(target), "-n", str(2 * args.budget), "--time", f"{args.seconds}s", "--seed", str(seed)]
    command = ["ods", "evolve", "run", "--json", *limits, "--", sys.executable, script]
    outcome = json.loads(subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout)
    log = Path(outcome["folder"], "candidates.jsonl").read_text().splitlines()
    ran = {one["id"] for one in map(json.loads, filter(None, log)) if one["runs"]}
    return len(ran) - 1, outcome["evaluations"], outcome["best"]


def greedily(script: str, target: float, seed: int, args: argparse.Namespace) -> Effort:
    """Always builds on the best, takes the blocks in turn, and runs whatever the model writes."""
    files = [path for path in sorted(Path().glob("*.py")) if BLOCK.search(path.read_text())]
    best, tried, began = score(script), 0, time.monotonic()
    while best < target and tried < args.budget and time.monotonic() - began < args.seconds:
        path = files[(seed + tried) % len(files)]
        before = path.read_text()
        block = BLOCK.findall(before)[0][1]
        program = "\n".join(other.read_text() for other in sorted(Path().glob("*.py")))
        prompt = f"{program}\nThis prints KPI: {best}. Here is one part:\n```python\n{block}```\n"
        prompt += "Write a better version of only this part, with its imports, so that the KPI is higher."
        code = chat(args, prompt, "```python\n", temperature=0.8, num_predict=300, stop=["```"])
        # A small model repeats the rest of the program too.
        code = re.sub(r"(?m)^.*(KPI|BLOCK[_-](START|END)).*\n?", "", code)
        code = textwrap.indent(textwrap.dedent(code), re.findall("^ *", block)[0])
        path.write_text(before.replace(block, code.rstrip() + "\n"))
        found, tried = score(script), tried + 1
        if found > best:
            best = found
        else:
            path.write_text(before)
    return tried, tried + 1, best


def with_openevolve(script: str, target: float, seed: int, args: argparse.Namespace) -> Effort:
    """It evolves one file, so it gets the first that has a block."""
    path = next(path for path in sorted(Path().glob("*.py")) if BLOCK.search(path.read_text()))
    Path("initial.py").write_text(path.read_text().replace("CO_DATASCIENTIST_BLOCK_", "EVOLVE-BLOCK-"))
    evaluator = f"""import re, shutil, subprocess
def evaluate(program):
    shutil.copy(program, {str(path.resolve())!r})
    out = subprocess.run(["timeout", "30", {sys.executable!r}, "-B", {script!r}], capture_output=True, text=True).stdout
    found = float(([-1e9] + re.findall(r"KPI: (-?[\\d.]+)", out))[-1])
    print(found, file=open("scores", "a"))
    return {{"combined_score": found}}
"""
    Path("evaluator.py").write_text(evaluator)
    llm = {"api_base": f"{args.ollama}/v1", "api_key": "none", "models": [{"name": args.model}], "max_tokens": 500}
    settings = {"llm": llm | {"timeout": 300}, "diff_based_evolution": False, "random_seed": seed}
    Path("c.yaml").write_text(json.dumps(settings | {"evaluator": {"cascade_evaluation": False}}))
    command = [args.openevolve, "initial.py", "evaluator.py", "-c", "c.yaml", "-i", str(args.budget), "-t", str(target)]
    subprocess.run(["timeout", "-s", "KILL", str(args.seconds), *command], capture_output=True, check=False)
    scores = [float(line) for line in Path("scores").read_text().split()]
    runs = next((number for number, found in enumerate(scores, 1) if found >= target), len(scores))
    return runs - 1, runs, max(scores)


def compare(home: Path, args: argparse.Namespace) -> None:
    systems = {"ods": with_ods, "greedy": greedily} | ({"OpenEvolve": with_openevolve} if args.openevolve else {})
    print("| problem | system | seed | candidates run | all runs | best | reached | seconds |")
    for name, (script, target) in PROBLEMS.items():
        for system, search in systems.items():
            for seed in range(args.seeds) if args.only in (None, system) else []:
                os.chdir(shutil.copytree(home / "problems" / name, home / f"{name}-{system}-{seed}"))
                began = time.monotonic()
                candidates, runs, best = search(script, target, seed, args)
                row = [name, system, seed, candidates, runs, best, best >= target, round(time.monotonic() - began)]
                print("|", " | ".join(map(str, row)), "|", flush=True)


def seconds_for(candidates: int, parallel: int, **environment: str) -> float:
    """Less the time that the baseline takes."""

    def run(iterations: int) -> float:
        command = ["ods", "evolve", "run", "--json", "-n", str(iterations), "-p", str(parallel)]
        began = time.perf_counter()
        ran = subprocess.run(command, capture_output=True, text=True, check=True, env=os.environ | environment)
        if json.loads(ran.stdout)["evaluations"] != iterations + 2:
            sys.exit(f"not every candidate ran:\n{ran.stderr}")
        return time.perf_counter() - began

    return run(candidates) - run(0)


def time_the_runner(home: Path) -> None:
    os.chdir(home)
    Path("waits/data").mkdir(parents=True)
    os.chdir("waits")
    Path("run.sh").write_text('# EVOLVE-BLOCK-START\n: first\n# EVOLVE-BLOCK-END\nsleep "$WAIT"\necho "KPI: 1"\n')
    numbers, server = count(), ScriptedServer()
    server.next_answer = lambda: f"```sh\n: try{next(numbers)}\n```"
    os.environ.update(OLLAMA_HOST=server.url)
    one, eight = 4 / seconds_for(4, 1, WAIT="1"), 64 / seconds_for(64, 8, WAIT="1")
    print(f"candidates a second: {one:.2f} alone, {eight:.2f} with 8: {eight / one:.1f}x: {verdict(eight > 7 * one)}")
    for data in ("no data", "1 GB in 2,000 files"):
        for backend in ("auto", "clone"):
            each = 10 * seconds_for(100, 1, WAIT="0", ODS_SANDBOX=backend)
            print(f"{data}, sandbox {backend}: {each:.1f} ms a candidate")
        for number in range(2000):
            Path(f"data/{number}.bin").write_bytes(bytes(500_000))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_model_options(parser)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--budget", type=int, default=10, help="candidates that a peer may run")
    parser.add_argument("--seconds", type=int, default=90, help="for one search")
    parser.add_argument("--openevolve", help="the path of openevolve-run")
    parser.add_argument("--only", choices=["ods", "greedy", "OpenEvolve"])
    args = parser.parse_args()
    with scratch_home(args.binary, problems=Path(__file__).parents[1] / "examples/evolve") as home:
        if args.ollama:
            os.environ.update(OLLAMA_HOST=args.ollama, ODS_MODEL=args.model, OMP_NUM_THREADS="1")
            compare(home, args)
        else:
            time_the_runner(home)


if __name__ == "__main__":
    main()
