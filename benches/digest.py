"""Times `ods digest` beside Drain3 on the same logs, and measures its memory on a gigabyte.

Needs `pip install drain3`. Exits with status 1 when a target is missed.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import digest_logs
from drain3 import TemplateMiner
from drain3.masking import MaskingInstruction
from drain3.template_miner_config import TemplateMinerConfig

MIN_RATIO = 50
MAX_MEGABYTES = 100
LARGE: list[digest_logs.Format] = [digest_logs.application, digest_logs.random_letters]
QUESTION = "why did the service stop taking payments?"


@dataclass
class Run:
    cpu_seconds: float
    megabytes: float
    kept_fatal_line: bool


def run_ods(ods: str, log: Path) -> Run:
    command = [ods, "digest", "-q", QUESTION, str(log)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        assert process.stdout
        digest = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Run(usage.ru_utime + usage.ru_stime, peak_bytes / 1e6, digest_logs.FATAL in digest)


def drain_rate(log: Path, seconds: float, masked: bool) -> float:
    """Lines per CPU second, until the log or the time ends.

    By default Drain3 masks nothing, which is fast on some logs and makes a cluster of every line on others.
    """
    config = TemplateMinerConfig()
    if masked:
        config.masking_instructions = [MaskingInstruction(r"\b[0-9a-f]{12,}\b|\d+", "N")]
    miner = TemplateMiner(config=config)
    start, lines = time.process_time(), 0
    with log.open() as file:
        for line in file:
            miner.add_log_message(line.rstrip())
            lines += 1
            if lines % 1000 == 0 and time.process_time() - start > seconds:
                break
    return lines / (time.process_time() - start)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ods", help="the path of a release build")
    parser.add_argument("--megabytes", type=int, default=30, help="the size of each timed log")
    parser.add_argument("--large-megabytes", type=int, default=1000, help="the size for memory; 0 skips it")
    parser.add_argument("--drain-seconds", type=float, default=5, help="the most that Drain3 gets for a log")
    args = parser.parse_args()
    missed = []
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "log"
        # First, since a child's peak memory starts from its parent's, which Drain3 is about to raise.
        for form in LARGE if args.large_megabytes else []:
            lines = digest_logs.write(log, form, args.large_megabytes * 10**6)
            run = run_ods(args.ods, log)
            print(f"{form.__name__}: {lines:,} lines, {args.large_megabytes} MB of input,", end=" ")
            print(f"{run.cpu_seconds:.1f} s, {run.megabytes:.0f} MB peak, fatal line kept: {run.kept_fatal_line}")
            if run.megabytes >= MAX_MEGABYTES or not run.kept_fatal_line:
                missed.append(f"large {form.__name__}")

        print("| log | lines | ods lines/s | Drain3, default | Drain3, numbers masked | fatal line kept |")
        print("|---|---|---|---|---|---|")
        ratios = []
        for form in digest_logs.VARIED + digest_logs.ALL_DIFFERENT:
            lines = digest_logs.write(log, form, args.megabytes * 10**6)
            runs = [run_ods(args.ods, log) for _ in range(5)]
            rate = lines / statistics.median(run.cpu_seconds for run in runs)
            peers = [drain_rate(log, args.drain_seconds, masked) for masked in (False, True)]
            cells = " | ".join(f"{peer:,.0f} ({rate / peer:.0f}x)" for peer in peers)
            kept = all(run.kept_fatal_line for run in runs)
            print(f"| {form.__name__} | {lines:,} | {rate:,.0f} | {cells} | {kept} |")
            if form in digest_logs.VARIED:
                ratios.append([rate / peer for peer in peers])
            if not kept:
                missed.append(f"fatal line in {form.__name__}")
    default, masked = (statistics.geometric_mean(column) for column in zip(*ratios, strict=True))
    print(f"geometric mean over the varied logs: {default:.0f}x the default, {masked:.0f}x with numbers masked")
    if min(default, masked) < MIN_RATIO:
        missed.append("speed")
    print(f"missed: {', '.join(missed)}" if missed else "every target is met")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
