#!/usr/bin/env python3
"""Times a warm `python` call beside a cold Python, and `describe_data` beside pandas on a large CSV.

Run it with the Python that `ods data setup` prints. Exits 1 if a target is missed.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import duckdb
from mcp_client import served
from timing import Case, measure, scratch_home, verdict

ROWS_PER_MEGABYTE = 14_000


def warm_call() -> bool:
    """Through `ods mcp serve`, which keeps one kernel between calls."""
    cold = Case("cold", [sys.executable, "-c", "import pandas as pd; print(pd.Series([1, 2]).sum())"], "3")
    measure([cold], 7)
    with served() as ask:
        times = []
        for number in range(1, 100):
            start = time.perf_counter()
            reply = ask("python", {"code": f"pd.Series([1000, {number}]).sum()"})
            times.append((time.perf_counter() - start) * 1000)
            if str(1000 + number) not in reply:
                sys.exit(f"the call failed: {reply}")
    warm = statistics.median(times[1:])
    print(
        f"warm call {warm:.2f} ms, cold Python {cold.ms:.0f} ms: {cold.ms / warm:.0f} times: {verdict(cold.ms > 20 * warm)}"
    )
    return cold.ms > 20 * warm


def peak_of_children(argv: list[str]) -> tuple[float, float, str]:
    """Seconds, the largest peak in MB of the program or a descendant, and its output."""
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as child:
        while child.poll() is None:
            for path in Path("/proc").glob("[0-9]*/status"):
                try:
                    fields = dict(line.split(":", 1) for line in path.read_text().splitlines())
                except OSError:
                    continue
                if str(child.pid) in (fields["Pid"].strip(), fields["PPid"].strip()):
                    peak = max(peak, int(fields.get("VmHWM", "0").split()[0]))
            time.sleep(0.1)
        return time.perf_counter() - start, peak / 1000, child.stdout.read() if child.stdout else ""


def profile(ods: str, megabytes: int) -> bool:
    rows = megabytes * ROWS_PER_MEGABYTE
    duckdb.sql(f"""COPY (SELECT n AS id, DATE '2020-01-01' + (hash(n) % 1500)::INT AS day,
        ['north', 'south', 'east', 'west'][1 + (hash(n + 1) % 4)::INT] AS region, 'customer ' || hash(n + 2) % 90000 AS customer,
        hash(n + 3) % 40 AS units, hash(n + 4) % 99999 / 100 AS price, hash(n + 5) % 1000000 / 1e6 AS score,
        ['paid', 'open', 'refunded'][1 + (hash(n + 6) % 3)::INT] AS status FROM range({rows}) t(n)) TO 'big.csv'""")
    ours = peak_of_children([ods, "tools", "call", "describe_data", '{"path": "big.csv"}'])
    theirs = peak_of_children([sys.executable, "-c", "import pandas as pd; print(pd.read_csv('big.csv').describe())"])
    if f"({rows} rows)" not in ours[2] or "mean" not in theirs[2]:
        sys.exit(f"a profile failed:\n{ours[2]}\n{theirs[2]}")
    met = theirs[0] > 2 * ours[0] and ours[1] < 500
    print(
        f"{Path('big.csv').stat().st_size / 1e6:.0f} MB of CSV: describe_data {ours[0]:.1f} s in {ours[1]:.0f} MB, ",
        end="",
    )
    print(f"pandas {theirs[0]:.1f} s in {theirs[1]:.0f} MB: {theirs[0] / ours[0]:.1f} times: {verdict(met)}")
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--megabytes", type=int, default=1100)
    args = parser.parse_args()
    with scratch_home(args.binary) as home:
        os.environ["ODS_DATA__PYTHON"] = sys.executable
        return 0 if all([warm_call(), profile(str(home / "bin/ods"), args.megabytes)]) else 1


if __name__ == "__main__":
    sys.exit(main())
