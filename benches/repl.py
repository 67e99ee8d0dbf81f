#!/usr/bin/env python3
"""Measures the REPL: the time to its prompt with a full store, and what its prompts cost a real model.

The first part needs no model. It also counts the first request beside that of `oshell ask`. With --ollama, a
ten-turn conversation shows how much of each prompt the server has to read. Exits 1 if a target is missed.
"""

import argparse
import json
import os
import pty
import sqlite3
import statistics
import subprocess
import sys
import threading
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import peers
from scripted_server import ScriptedServer
from timing import scratch_home, verdict

TOPICS = ["France", "Japan", "Kenya", "Peru", "Norway", "Egypt", "Canada", "India", "Spain", "Chile"]


def fill_store(home: Path, ods: str) -> None:
    subprocess.run([ods, "memory", "add", "first"], check=True, capture_output=True)
    with sqlite3.connect(home / ".local/share/ods/ods.db") as db:
        facts = [(n, f"server {n} runs service {n % 97} on port {n + 1000}") for n in range(2, 10_001)]
        db.executemany("INSERT INTO facts VALUES (?, ?)", facts)
        db.executemany("INSERT INTO fact_words (rowid, fact) VALUES (?, ?)", facts)
        for n in range(1000):
            db.execute("INSERT INTO sessions VALUES (?, ?, '/', '', '')", (f"{n:012x}", f"question {n}"))
            db.execute("INSERT INTO history VALUES (?)", (f"question {n}",))
            rows = [(f"{n:012x}", "some words " * 50, '{"role": "user", "text": ""}')] * 10
            db.executemany("INSERT INTO messages (session, state, text, rest) VALUES (?, 'live', ?, ?)", rows)
    db.close()


def time_to(argv: list[str], marker: bytes) -> float:
    """Milliseconds from the start of a program on a terminal until it has printed `marker`."""
    ours, theirs = pty.openpty()
    name = os.ttyname(theirs)
    actions: list[Any] = [(os.POSIX_SPAWN_OPEN, fd, name, os.O_RDWR, 0) for fd in range(3)]
    environment, seen = dict(os.environ), b""
    start = time.perf_counter()
    child = os.posix_spawn(argv[0], argv, environment, file_actions=actions, setsid=True)
    while marker not in seen:
        chunk = os.read(ours, 65536)
        seen += chunk
        if b"\x1b[6n" in chunk:
            os.write(ours, b"\x1b[2;1R")
    elapsed = time.perf_counter() - start
    os.kill(child, 15)
    os.waitpid(child, 0)
    os.close(ours)
    os.close(theirs)
    return elapsed * 1000


def prompt_time(ods: str) -> bool:
    pairs = [(time_to([ods, "--version"], b"\n"), time_to([ods], "›".encode())) for _ in range(100)]
    version, prompt = (statistics.median(times) for times in zip(*pairs, strict=True))
    met = bool(prompt < 2 * version)
    print(f"\n--version {version:.2f} ms, prompt {prompt:.2f} ms: {prompt / version:.2f} times: {verdict(met)}")
    return met


def post(url: str, body: dict[str, Any]) -> Any:
    with urllib.request.urlopen(url, json.dumps(body).encode()) as response:
        return json.load(response)


def relay(ollama: str, chats: list[Any]) -> str:
    """Passes requests on to Ollama, and keeps the last line of each chat's reply."""

    class Relay(BaseHTTPRequestHandler):
        def relay(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))) or None
            with urllib.request.urlopen(ollama + self.path, body) as response:
                reply = response.read()
            if self.path == "/api/chat":
                chats.append(json.loads(reply.splitlines()[-1]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(reply)

        do_GET = do_POST = relay

        def log_message(self, *_: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Relay)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def first_requests(home: Path, server: ScriptedServer, programs: dict[str, str], tokenizer: str) -> bool:
    """Counts the messages and tool definitions as JSON, which is how chat templates spell tools out."""
    (home / ".local/share/ods").rename(home / "full-store")
    counts = {}
    for name, program in programs.items():
        subprocess.run([program, "ask", "What is the capital of France?"], check=True, capture_output=True, input=b"")
        chat = json.loads(server.last_chat)
        text = "\n".join([*(message["content"] for message in chat["messages"]), json.dumps(chat["tools"])])
        count = subprocess.run(tokenizer, shell=True, check=True, capture_output=True, input=text.encode())
        counts[name] = int(count.stdout)
        print(f"{name}: {counts[name]} tokens, with {len(chat['tools'])} tools")
    print(f"ratio {counts['ods'] / counts['oshell']:.2f}: {verdict(2 * counts['ods'] <= counts['oshell'])}")
    return 2 * counts["ods"] <= counts["oshell"]


def ten_turns(ods: str, ollama: str, model: str) -> bool:
    chats: list[Any] = []
    post(f"{ollama}/api/generate", {"model": model, "keep_alive": 0})
    questions = "".join(f"What is the capital of {topic}?\n" for topic in TOPICS)
    environment = {**os.environ, "OLLAMA_HOST": relay(ollama, chats), "ODS_MODEL": model}
    subprocess.run([ods], input=questions.encode(), env=environment, check=True, capture_output=True)
    print("\n| request | prompt tokens | seconds to read them |\n|--:|--:|--:|")
    seconds = [chat["prompt_eval_duration"] / 1e9 for chat in chats]
    for number, (chat, took) in enumerate(zip(chats, seconds, strict=True), 1):
        print(f"| {number} | {chat['prompt_eval_count']} | {took:.2f} |")
    met = bool(max(seconds[1:]) < seconds[0] / 3)
    print(f"each later prompt is longer, yet is read in under a third of the first one's time: {verdict(met)}")
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the ods to measure, such as target/release/ods")
    parser.add_argument("--ollama", metavar="URL", help="a local Ollama, such as http://127.0.0.1:11434")
    parser.add_argument("--model", default="smollm2:1.7b")
    parser.add_argument("--count", default="wc -c", help="a command that counts the tokens on stdin; bytes by default")
    args = parser.parse_args()
    oshell = str(peers.install()["oshell"])
    with scratch_home(args.binary) as home:
        ods, server = str(home / "bin/ods"), ScriptedServer()
        server.answer = "Paris."
        os.environ.update(peers.configure(home, server.url))
        fill_store(home, ods)
        met = [prompt_time(ods), first_requests(home, server, {"ods": ods, "oshell": oshell}, args.count)]
        if args.ollama:
            met.append(ten_turns(ods, args.ollama, args.model))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
