"""Stands in for docker, gcloud and databricks: it notes each call, and runs a job's command in a copy of the upload."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

home = Path(os.environ["HOME"])
with (home / "calls").open("a") as calls:
    print(*sys.argv[1:], file=calls)


def run(command):
    """Gives the job's id."""
    folder = tempfile.mkdtemp()
    if (home / "image").exists():
        shutil.copytree(home / "image", folder, dirs_exist_ok=True)
    number = len(list(home.glob("log*"))) + 1
    (home / f"log{number}").write_bytes(subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=False).stdout)
    return number


def log(number):
    return (home / f"log{number}").read_text()


match sys.argv[1:]:
    case ["docker", "build", "--tag", _, context] | ["gcloud", "builds", "submit", context, *_]:
        shutil.copytree(context, home / "image")
    case ["docker", "run", *rest]:
        print(run(["sh", *rest[rest.index("-c") :]]))
    case ["docker", "inspect", *_]:
        print("exited")
    case ["docker", "logs", number]:
        print(log(number))
    case ["gcloud", "run", "jobs", "execute", _, "--async", args, *_]:
        _, separator, items = args.split("^", 2)
        print(json.dumps({"metadata": {"name": str(run(["sh", *items.split(separator)]))}}))
    case ["gcloud", "run", "jobs", "executions", "describe", *_]:
        print(json.dumps({"status": {"conditions": [{"type": "Completed", "status": "True"}]}}))
    case ["gcloud", "logging", "read", query, *_]:
        print(*reversed(log(query.split('"')[-2]).splitlines()), sep="\n")
    case ["databricks", "fs", "mkdir", folder]:
        os.mkdir(folder.removeprefix("dbfs:"))
    case ["databricks", "fs", "cp", source, target]:
        shutil.copy(source, target.removeprefix("dbfs:"))
    case ["databricks", "jobs", "submit", *_, body]:
        print(
            json.dumps(
                {"run_id": run([sys.executable, json.loads(body)["tasks"][0]["spark_python_task"]["python_file"]])}
            )
        )
    case ["databricks", "jobs", "get-run", number, *_]:
        print(json.dumps({"state": {"life_cycle_state": "TERMINATED"}, "tasks": [{"run_id": 100 + int(number)}]}))
    case ["databricks", "jobs", "get-run-output", number, *_]:
        print(json.dumps({"logs": log(int(number) - 100)}))
