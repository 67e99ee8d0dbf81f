#!/usr/bin/env python3
"""Gives the REPL tasks of several steps on a real model, and judges the folder that it leaves."""

import argparse
import os
import statistics
import subprocess
import time

from real_model import add_model_options, confined, rows_of
from timing import scratch_home

TUNED_ON = 60


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_model_options(parser)
    parser.add_argument("--part", choices=["tuning", "held"], default="held")
    parser.add_argument("--unled", action="store_true", help="with suggest.steps off")
    parser.add_argument("--every", type=int, default=1, help="take only every nth task")
    parser.add_argument("--verbose", action="store_true")
    args = parser.parse_args()
    rows, done, seconds = rows_of("agent_tasks.tsv"), 0, []
    rows = (rows[TUNED_ON:] if args.part == "held" else rows[:TUNED_ON])[:: args.every]
    with scratch_home(args.binary) as home:
        os.environ.update(OLLAMA_HOST=args.ollama, ODS_MODEL=args.model, ODS_SUGGEST__STEPS=str(not args.unled).lower())
        for number, (setup, messages, check, _) in enumerate(rows):
            # One name for all, so that the server's cache holds the start of the prompt.
            folder = home / "project"
            folder.mkdir()
            confined(setup, folder).check_returncode()
            began = time.perf_counter()
            # Changes in the folder are applied. With no terminal, whatever needs more is refused.
            argv = ["timeout", "90", "ods", "--mode", "apply"]
            typed = messages.replace(" || ", "\n") + "\n"
            ran = subprocess.run(
                argv,
                input=typed,
                cwd=folder,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                start_new_session=True,
                check=False,
            )
            seconds.append(time.perf_counter() - began)
            is_done = confined(check, folder).returncode == 0
            done += is_done
            folder.rename(home / str(number))
            if args.verbose:
                print(
                    f"{'done' if is_done else 'FAILED'} {seconds[-1]:.0f} s: {messages}\n{ran.stdout}",
                    flush=True,
                )
    print(f"{done} of {len(rows)} tasks done, in a median {statistics.median(seconds):.0f} s")


if __name__ == "__main__":
    main()
