#!/usr/bin/env python3
"""Asks a real model questions about public tables, through `ods analyze` and through a write-one-script baseline.

Run it with the Python that `ods data setup` prints. The tables are those that scikit-learn and statsmodels ship.
The baseline shows the model each table's first rows, and runs its script in the same sandboxed kernel.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import statsmodels.api as sm
from real_model import add_model_options, chat
from scipy import stats
from sklearn import datasets
from statsmodels.formula.api import ols
from timing import scratch_home

Answer = tuple[str | None, int]
PEER = Path(__file__).with_name("analyze_opendsstar.py").read_text()


def public_tables() -> dict[str, Any]:
    def labelled(bunch: Any, name: str) -> Any:
        return bunch.data.assign(**{name: bunch.target_names[bunch.target]})

    diabetes = datasets.load_diabetes(as_frame=True, scaled=False).frame
    return {
        "iris": labelled(datasets.load_iris(as_frame=True), "species"),
        "wine": labelled(datasets.load_wine(as_frame=True), "cultivar"),
        "diabetes": diabetes.rename(columns={"target": "progression"}),
        "grunfeld": sm.datasets.grunfeld.load_pandas().data.astype({"year": int}),
        "statecrime": sm.datasets.statecrime.load_pandas().data.reset_index(),
        "macro": sm.datasets.macrodata.load_pandas().data.astype({"year": int, "quarter": int}),
        "co2": sm.datasets.co2.load_pandas().data.reset_index(names="date").astype({"date": str}),
        "nile": sm.datasets.nile.load_pandas().data.astype({"year": int}),
        "sunspots": sm.datasets.sunspots.load_pandas()
        .data.set_axis(["year", "activity"], axis=1)
        .astype({"year": int}),
    }


def is_right(answer: str, expected: Any) -> bool:
    """A short answer that holds the value, to 0.5% if it is not whole. A table with it somewhere inside is not one."""
    if len(answer.strip().splitlines()) > 4:
        return False
    if isinstance(expected, str):
        return expected.lower() in answer.lower()
    numbers = [float(text) for text in re.findall(r"-?\d+\.?\d*(?:e-?\d+)?", re.sub(r"(?<=\d),(?=\d{3})", "", answer))]
    allowed = 1e-9 if float(expected).is_integer() else 0.005 * abs(expected)
    return len(numbers) <= 6 and any(abs(number - expected) <= allowed for number in numbers)


def with_ods(names: list[str], question: str, args: argparse.Namespace) -> Answer:
    command = ["ods", "analyze", "--json", "--rounds", str(args.rounds), *(f"{name}.csv" for name in names)]
    ran = subprocess.run([*command, "-q", question], capture_output=True, text=True, check=False)
    if args.verbose or not ran.stdout:
        print(re.sub(r"(?m)^(run|report|hint).*\n", "", ran.stderr), end="")
    result = json.loads(ran.stdout)
    return result["answer"], result["model_calls"]


def with_one_script(names: list[str], question: str, args: argparse.Namespace) -> Answer:
    heads = "".join(
        f"{name}.csv starts:\n{''.join(Path(f'{name}.csv').read_text().splitlines(True)[:4])}\n" for name in names
    )
    prompt = f"{heads}Write a short Python script that reads the data with pandas and prints the answer to: {question}"
    code = chat(args, prompt, "```python\n", temperature=0, num_predict=400, stop=["```"])
    ran = subprocess.run(
        ["ods", "tools", "call", "python", json.dumps({"code": code})], capture_output=True, text=True, check=False
    )
    return (ran.stdout if ran.returncode == 0 else None), 1


def with_opendsstar(names: list[str], question: str, args: argparse.Namespace) -> Answer:
    # Otherwise its libraries fetch prices and models as they load.
    command = [
        "env",
        "LITELLM_LOCAL_MODEL_COST_MAP=True",
        "HF_HUB_OFFLINE=1",
        "timeout",
        "120",
        args.opendsstar,
        "-c",
        PEER,
        args.ollama,
        args.model,
        question,
        *names,
    ]
    ran = subprocess.run(command, capture_output=True, text=True, check=False)
    if args.verbose:
        print((ran.stdout + ran.stderr)[-1500:])
    return ran.stdout.partition("ANSWER ")[2] or None, 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_model_options(parser)
    parser.add_argument("--part", choices=["tuning", "held", "all"], default="all")
    parser.add_argument("--only", choices=["ods", "baseline", "opendsstar"])
    parser.add_argument("--opendsstar", metavar="PYTHON", help="one that has it; each question gets two minutes")
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--verbose", action="store_true")
    args = parser.parse_args()
    lines = Path(__file__).with_name("analyze_questions.tsv").read_text().splitlines()[1:]
    rows = [
        ("held" if 3 * number >= 2 * len(lines) else "tuning", *line.split("\t")) for number, line in enumerate(lines)
    ]
    tables = public_tables()
    with scratch_home(args.binary):
        os.environ.update(OLLAMA_HOST=args.ollama, ODS_MODEL=args.model, ODS_DATA__PYTHON=sys.executable)
        for name, table in tables.items():
            table.to_csv(f"{name}.csv", index=False)
        results: dict[tuple[str, str], list[tuple[str, int, float]]] = {}
        peer = {"opendsstar": with_opendsstar} if args.opendsstar else {}
        for system, ask in ({"ods": with_ods, "baseline": with_one_script} | peer).items():
            for part, names, question, reference in rows:
                if args.only in (None, system) and args.part in ("all", part):
                    expected, start = eval(reference, {"stats": stats, "ols": ols, **tables}), time.monotonic()
                    answer, calls = ask(names.split(","), question, args)
                    mark = "declined" if answer is None else "right" if is_right(answer, expected) else "wrong"
                    results.setdefault((system, part), []).append((mark, calls, time.monotonic() - start))
                    print(f"{system} {part} {mark}: {question} [{expected}] {(answer or '')[:60]!r}", flush=True)
    print("\n| system | part | right | wrong | declined | mean calls | median s |\n|---|---|--:|--:|--:|--:|--:|")
    for (system, part), outcomes in results.items():
        marks, counts, seconds = zip(*outcomes, strict=True)
        tally = " | ".join(str(marks.count(mark)) for mark in ("right", "wrong", "declined"))
        print(f"| {system} | {part} | {tally} | {statistics.mean(counts):.1f} | {statistics.median(seconds):.1f} |")


if __name__ == "__main__":
    main()
