#!/usr/bin/env python3
"""Has `ods do --print` and its peers turn tasks into commands on one model, and judges each command by running it.

A command is right if it leaves a fixture as the reference does and, where that changes nothing, prints the same lines,
with or without more on each. It needs bwrap, git and jq.
"""

import argparse
import gzip
import os
import re
import shutil
import statistics
import subprocess
import tarfile
import time
from pathlib import Path

import peers
from real_model import add_model_options, confined, rows_of
from relay import Relay
from timing import scratch_home

AIDS = ["examples", "files", "peek", "repair"]


def content(path: Path) -> object:
    if path.is_symlink() or path.is_dir():
        return path.is_symlink() and os.path.normpath(path.readlink())
    try:
        if ".t" in path.name and tarfile.is_tarfile(path):
            with tarfile.open(path) as archive:
                return sorted(os.path.normpath(member.name) for member in archive if member.isfile())
        return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    except (OSError, EOFError, tarfile.TarError):
        return "unreadable"


def outcome(command: str, home: Path) -> tuple[list[list[str]], object]:
    """The words of each line that it prints, and the fixture afterwards."""
    copy = home / "copy"
    subprocess.run(["sh", "-c", "chmod -Rf u+rwx copy; rm -rf copy; cp -a project copy"], cwd=home, check=True)
    printed = confined(command, copy).stdout
    git = confined("git for-each-ref; git ls-files -s; git branch --show-current", copy).stdout
    paths = [path for path in copy.rglob("*") if ".git" not in path.parts]
    lines = [
        [word.strip('",').removeprefix("./").rstrip("/") for word in line.split()] for line in printed.splitlines()
    ]
    return list(filter(None, lines)), (git, {path: (path.lstat().st_mode, content(path)) for path in paths})


def is_right(command: str, reference: str, home: Path, untouched: object) -> bool:
    (wanted, state), (lines, own_state) = outcome(reference, home), outcome(command, home)
    if state != untouched or own_state != state:
        return own_state == state

    def holds(line: list[str], words: list[str]) -> bool:
        """A file may be given by its path or by its name alone."""
        return all(
            any(own == word or own.endswith(f"/{word}") or word.endswith(f"/{own}") for own in line) for word in words
        )

    if re.search(r"sort (?!-u)|sort$|sort_by|\btac\b|--reverse", reference) and "uniq" not in reference:
        return len(lines) == len(wanted) and all(map(holds, lines, wanted))
    return len(lines) == len(wanted) and all(any(holds(line, words) for line in lines) for words in wanted)


def stripped(reply: str) -> str:
    """The first code block, or else the first code span, or else the first line."""
    found = re.search(r"(?s)```\w*\n(.*?)(```|$)", reply) or re.search(r"`([^`\n]+ [^`\n]+)`", reply)
    return (found[1] if found else reply.strip().strip("`").split("\n")[0]).strip().removeprefix("$ ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_model_options(parser)
    parser.add_argument("--part", choices=["tuning", "held"], default="held")
    parser.add_argument("--every", type=int, default=1, help="take only every nth task")
    parser.add_argument("--systems", nargs="+", default=["ods", "aichat", "sgpt", "oshell"], help="also no-AID")
    parser.add_argument("--verbose", action="store_true")
    args = parser.parse_args()
    rows, programs, relay = rows_of("do_tasks.tsv"), peers.install(), Relay(args.ollama)
    rows = (rows[2 * len(rows) // 3 :] if args.part == "held" else rows[: 2 * len(rows) // 3])[:: args.every]
    fixture = Path(__file__).with_name("do_fixture.sh").read_text()
    commands: dict[str, list[str | Path]] = {
        "aichat": [programs["aichat"], "-e"],
        "sgpt": [programs["sgpt"], "--no-cache", "-s", "--no-interaction"],
        "oshell": [programs["oshell"], "do"],
    }
    with scratch_home(args.binary) as home:
        (home / "project").mkdir()
        subprocess.run(["bash", "-c", fixture], cwd="project", check=True)
        untouched, for_peers = outcome("true", home)[1], peers.configure(home, relay.url, args.model)
        print("| system | tasks | right | right once stripped | median s |\n|---|--:|--:|--:|--:|")
        for system in args.systems:
            own = {"OLLAMA_HOST": args.ollama, "ODS_MODEL": args.model}
            own |= {f"ODS_SUGGEST__{aid.upper()}": "false" for aid in AIDS if system == f"no-{aid}"}
            environment = os.environ | (for_peers | {"COLUMNS": "2000"} if system in commands else own)
            right, tidied, seconds = 0, 0, list[float]()
            # The first call loads the model, and is not counted.
            for number, (_, task, reference) in enumerate([["", "show the date", "date"], *rows]):
                shutil.rmtree("asked", ignore_errors=True)
                subprocess.run(["cp", "-a", "project", "asked"], check=True)
                argv: list[str | Path] = ["timeout", "60", *commands.get(system, ["ods", "do", "--print"]), task]
                relay.reply, began, answer = "", time.perf_counter(), "n\n" if system == "oshell" else ""
                ran = subprocess.run(
                    argv, input=answer, cwd="asked", env=environment, capture_output=True, text=True, check=False
                )
                took, command = time.perf_counter() - began, ran.stdout.strip()
                if system == "oshell":
                    command = "".join(re.findall(r"(?m)^│ (.*?) *│$", command)[:1])
                if number:
                    is_good = is_right(command, reference, home, untouched)
                    right, seconds = right + is_good, [*seconds, took]
                    tidied += (
                        is_good or system in commands and is_right(stripped(relay.reply), reference, home, untouched)
                    )
                    if args.verbose:
                        print(
                            f"{'right' if is_good else 'WRONG'} {took:.1f} {task}\n    {command!r}\n    {reference}",
                            flush=True,
                        )
            print(f"| {system} | {len(rows)} | {right} | {tidied} | {statistics.median(seconds):.2f} |", flush=True)


if __name__ == "__main__":
    main()
