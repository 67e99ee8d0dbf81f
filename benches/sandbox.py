#!/usr/bin/env python3
"""Times confinement beside a `bwrap` start, and a rehearsal in a small tree beside one in a large. Linux only.

Exits 1 if a target is missed.
"""

import argparse
import json
import os
import shutil
import sys
from pathlib import Path

from timing import Case, measure, scratch_home, verdict


def shell(home: Path, name: str, command: str, folder: Path, sandbox: str = "auto") -> Case:
    call = [str(home / "bin/ods"), "tools", "call", "--yes", "shell", json.dumps({"command": command})]
    return Case(name, ["/usr/bin/env", "-C", str(folder), f"ODS_SANDBOX={sandbox}", *call])


def plant(folder: Path, files: int) -> Path:
    for number in range(files):
        path = folder / str(number // 100) / f"{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"line {number}\n")
    return folder


def benchmark(home: Path, bwrap: str, rounds: int) -> bool:
    small, large = plant(home / "small", 100), plant(home / "large", 100_000)
    bare = Case("bash -c true", ["/bin/bash", "-c", "true"])
    wrapped = Case("the same in bwrap", [bwrap, "--ro-bind", "/", "/", "--dev", "/dev", "--unshare-net", *bare.argv])
    idle = Case("ods tools list", ["/usr/bin/env", str(home / "bin/ods"), "tools", "list"])
    # An unconfined call also writes the privacy record, so it would flatter the comparison.
    look = shell(home, "ods, `true` confined", "true", small)
    changes = [shell(home, f"ods, one change, {tree.name} tree", "echo x >> 0/0.txt", tree) for tree in (small, large)]
    for case in changes:
        case.expected = "[applied: 1 modified]"
    measure([bare, wrapped, idle, look, *changes], rounds)
    searches = [
        Case("grep -r, large tree", ["/usr/bin/grep", "-r", "line 99999", str(large)], "99999.txt"),
        shell(home, "ods, the same confined", "grep -r 'line 99999' .", large),
    ]
    measure(searches, 3)
    print("\n| case | median ms |\n|---|--:|")
    for case in [bare, wrapped, idle, look, *changes, *searches]:
        print(f"| {case.name} | {case.ms:.2f} |")
    ours, theirs, growth = look.ms - idle.ms - bare.ms, wrapped.ms - bare.ms, changes[1].ms / changes[0].ms
    print(f"\nconfinement and the shell's state add {ours:.2f} ms; bwrap adds {theirs:.2f}: {verdict(ours < theirs)}")
    print(f"100,000 files cost {growth:.2f} times what 100 do: {verdict(growth < 2)}")
    return ours < theirs and growth < 2


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the ods to measure, such as target/release/ods")
    parser.add_argument("--rounds", type=int, default=60)
    args = parser.parse_args()
    bwrap = shutil.which("bwrap")
    if bwrap is None or not os.access(args.binary, os.X_OK):
        parser.error("this needs bubblewrap, and the path of a built ods")
    with scratch_home(args.binary) as home:
        return 0 if benchmark(home, bwrap, args.rounds) else 1


if __name__ == "__main__":
    sys.exit(main())
