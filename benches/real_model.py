"""What the benchmarks on a real model share: their options, their tables, a plain chat call, and confinement."""

import argparse
import json
import subprocess
import urllib.request
from pathlib import Path


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("binary", type=Path)
    parser.add_argument("--ollama", help="the server's address, such as http://127.0.0.1:11434")
    parser.add_argument("--model", default="smollm2:1.7b", help="one that continues a reply, as ods's import does")


def chat(args: argparse.Namespace, prompt: str, opening: str, **options: object) -> str:
    messages = [{"role": "user", "content": prompt}, {"role": "assistant", "content": opening}]
    body = {"model": args.model, "messages": messages, "stream": False, "options": {"num_ctx": 8192, **options}}
    with urllib.request.urlopen(f"{args.ollama}/api/chat", json.dumps(body).encode()) as response:
        return str(json.load(response)["message"]["content"])


def rows_of(name: str) -> list[list[str]]:
    return [line.split("\t") for line in Path(__file__).with_name(name).read_text().splitlines()[1:]]


def confined(command: str, folder: Path) -> subprocess.CompletedProcess[str]:
    """Runs it with no network, no other process in sight, and only `folder` to write, always under the same name."""
    walls = [
        "--ro-bind",
        "/",
        "/",
        "--dev",
        "/dev",
        "--proc",
        "/proc",
        "--tmpfs",
        "/tmp",
        "--unshare-net",
        "--unshare-pid",
        "--die-with-parent",
    ]
    place = ["--bind", str(folder), "/tmp/project", "--chdir", "/tmp/project", "--setenv", "TMPDIR", "/tmp"]
    argv = ["timeout", "-s", "KILL", "5", "bwrap", *walls, *place, "bash", "-c", command.replace("\0", "")]
    return subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", check=False)
