#!/usr/bin/env python3
"""Times `ods ask` and `ods do --print` beside their peers, and the shell integration beside a bare start.

The model server answers at once, so what is left is each program's own cost. Exits 1 if a target is missed.
"""

import argparse
import os
import shutil
import sys
from pathlib import Path

import peers
from scripted_server import MODEL, ScriptedServer
from timing import Case, measure, scratch_home, verdict

QUESTION, ANSWER = "What is the capital of France?", "Paris is the capital."
TASK, COMMAND = "list the files by size", "ls -lS"
MEMORY_TARGET_MB = 20
SHELLS = {
    "zsh": (["-f", "-ic"], 'eval "$(ods init zsh)"'),
    "bash": (["--norc", "-ic"], 'eval "$(ods init bash)"'),
    "fish": (["--no-config", "-ic"], "ods init fish | source"),
}


def compare(server: ScriptedServer, answer: str, cases: list[Case], rounds: int) -> bool:
    """Prints a table of the peers against the first case, which is ods."""
    server.answer, server.chats = answer, 0
    measure(cases, rounds, repeats=3)
    if server.chats < sum(len(case.seconds) + 1 for case in cases):
        sys.exit("some program answered without asking the server")
    ods, all_met = cases[0], True
    print("\n| program | median ms | fastest ms | peak MB | times ods | target |\n|---|--:|--:|--:|--:|---|")
    for case in cases:
        peak, ratio = case.peak_mb(), case.ms / ods.ms
        met = peak < MEMORY_TARGET_MB if case is ods else ratio >= case.target
        target = f"under {MEMORY_TARGET_MB} MB" if case is ods else f"{case.target:g} times"
        fastest = min(case.seconds) * 1000
        print(f"| {case.name} | {case.ms:.1f} | {fastest:.1f} | {peak:.1f} | {ratio:.1f} | {target}: {verdict(met)} |")
        all_met &= met
    return all_met


def compare_shells(shells: dict[str, str], rounds: int) -> bool:
    """Prints what the start-up line adds to each shell, against that shell's bare start and against `true`."""
    nothing = Case("true", [shutil.which("true") or "/usr/bin/true"])
    pairs = {
        name: (
            Case(name, [program, *SHELLS[name][0], "echo bare"], "bare"),
            Case(name, [program, *SHELLS[name][0], f"{SHELLS[name][1]}; echo $_ods_key"], "Ctrl+G"),
        )
        for name, program in shells.items()
    }
    measure([nothing, *(case for pair in pairs.values() for case in pair)], rounds)
    print(
        f"\n| shell | bare ms | with ods ms | added ms | added / bare | under 2 | added / `true` ({nothing.ms:.2f} ms) |"
    )
    print("|---|--:|--:|--:|--:|---|--:|")
    all_met = True
    for name, (bare, loaded) in pairs.items():
        added = loaded.ms - bare.ms
        met = added < 2 * bare.ms
        times = f"{bare.ms:.2f} | {loaded.ms:.2f} | {added:.2f}"
        print(f"| {name} | {times} | {added / bare.ms:.2f} | {verdict(met)} | {added / nothing.ms:.1f} |")
        all_met &= met
    return all_met


def benchmark(home: Path, programs: dict[str, Path], shells: dict[str, str], rounds: int) -> bool:
    server = ScriptedServer()
    os.environ.update(peers.configure(home, server.url))
    ods = str(home / "bin/ods")
    aichat, sgpt, llm, oshell = (str(programs[name]) for name in ["aichat", "sgpt", "llm", "oshell"])
    questions = [
        Case("ods ask", [ods, "ask", QUESTION], ANSWER),
        Case("aichat", [aichat, QUESTION], ANSWER, target=2),
        Case("sgpt", [sgpt, "--no-cache", QUESTION], ANSWER, target=30),
        Case("llm", [llm, "-m", f"ollama/{MODEL}", QUESTION], ANSWER, target=30),
        Case("oshell ask", [oshell, "ask", QUESTION], ANSWER, target=30),
    ]
    tasks = [
        Case("ods do --print", [ods, "do", "--print", TASK], COMMAND),
        Case("aichat -e", [aichat, "-e", TASK], COMMAND, target=2),
        Case("sgpt -s", [sgpt, "--no-cache", "-s", "--no-interaction", TASK], COMMAND, target=30),
        Case("oshell do", [oshell, "do", TASK], COMMAND, stdin="n\n", target=30),
    ]
    return all(
        [
            compare(server, ANSWER, questions, rounds),
            compare(server, COMMAND, tasks, rounds),
            compare_shells(shells, rounds * 20),
        ]
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the ods to measure, such as target/release/ods")
    parser.add_argument("--rounds", type=int, default=5, help="each round runs every program three times")
    args = parser.parse_args()
    if not args.binary.is_file() or args.rounds < 1:
        parser.error("give the path of a built ods, and at least one round")
    if not Path("/usr/bin/time").exists():
        parser.error("/usr/bin/time is missing; on Debian it is in the package time")
    programs = peers.install()
    shells = {name: program for name in SHELLS if (program := shutil.which(name))}
    with scratch_home(args.binary) as home:
        return 0 if benchmark(home, programs, shells, args.rounds) else 1


if __name__ == "__main__":
    sys.exit(main())
