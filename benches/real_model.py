"""The options and the plain chat call that the benchmarks on a real model share."""

import argparse
import json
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
