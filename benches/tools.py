#!/usr/bin/env python3
"""Measures what 300 tools on 10 MCP servers cost `ods ask`, and how often a request meets its right tool.

The requests and their tools are model-labelled. Odd and even rows are scored apart, so that one half can be tuned
on and the other held out. Exits 1 if a target is missed.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import peers
from scripted_server import ScriptedServer
from timing import Case, measure, scratch_home, verdict

HERE = Path(__file__).resolve().parent
QUESTION, ANSWER = "What is the capital of France?", "Paris is the capital."
SLOWDOWN_TARGET, GROWTH_TARGET, FOUND_TARGET = 1.2, 300, 95
# Fewer than English prose has, so as not to flatter schemas.
CHARACTERS_PER_TOKEN = 3.5


def rows(text: str) -> list[list[str]]:
    return [line.split("\t") for line in text.splitlines() if not line.startswith("#")]


def ods(home: str, *args: str) -> str:
    environment = {**os.environ, "ODS_HOME": str(Path(home).absolute())}
    ran = subprocess.run(
        ["ods", *args], env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    if ran.returncode != 0:
        sys.exit(f"ods {' '.join(args)} failed:\n{ran.stderr}")
    return ran.stdout


def first_prompt(server: ScriptedServer, home: str, request: str) -> str:
    """All that the model is sent: messages and tool definitions."""
    ods(home, "ask", request)
    chat = json.loads(server.last_chat)
    definitions = json.dumps(chat.get("tools", []), separators=(",", ":"))
    return "\n".join([definitions, *(message["content"] for message in chat["messages"])])


def compare_start(rounds: int) -> bool:
    """Both cases run with the same environment; `ODS_HOME` is a link that is turned between them."""
    cases = {home: Case(home, [str(Path("bin/ods").absolute()), "ask", QUESTION], ANSWER) for home in ["none", "ten"]}
    os.environ["ODS_HOME"] = str(Path("current").absolute())
    for _ in range(rounds):
        for home, case in cases.items():
            Path("current").unlink(missing_ok=True)
            Path("current").symlink_to(home)
            measure([case], rounds=1, repeats=5)
    none, ten = cases["none"].ms, cases["ten"].ms
    met = ten / none <= SLOWDOWN_TARGET
    print(f"\nods ask: {none:.2f} ms with no server, {ten:.2f} ms with 10: {ten / none:.2f} times ({verdict(met)})")
    return met


def compare_selection(server: ScriptedServer, requests: list[list[str]], show_misses: bool) -> bool:
    growth, offered, searched = [], [], []
    for request, tools in requests:
        right = re.compile(rf"\b({tools.replace(' ', '|')})\b")
        prompt = first_prompt(server, "ten", request)
        growth.append((len(prompt) - len(first_prompt(server, "none", request))) / CHARACTERS_PER_TOKEN)
        offered.append(bool(right.search(prompt)))
        searched.append(bool(right.search(ods("ten", "tools", "call", "find_tools", json.dumps({"query": request})))))
        if show_misses and not (offered[-1] or searched[-1]):
            print(f"missed row {len(offered)}: {request} ({tools})")
    either = [first or second for first, second in zip(offered, searched, strict=True)]
    small, found = max(growth) < GROWTH_TARGET, sum(either) >= FOUND_TARGET
    print(
        f"prompt growth, at {CHARACTERS_PER_TOKEN} characters a token: "
        f"{sum(growth) / len(growth):.0f} tokens on average, {max(growth):.0f} at most ({verdict(small)})"
    )
    print("\n| rows | requests | in the first prompt | found by one search | either |\n|---|--:|--:|--:|--:|")
    for name, part in [("odd", slice(0, None, 2)), ("even", slice(1, None, 2)), ("all", slice(None))]:
        print(f"| {name} | {len(either[part])} | {sum(offered[part])} | {sum(searched[part])} | {sum(either[part])} |")
    print(f"\n{FOUND_TARGET} of 100: {verdict(found)}")
    return small and found


def fetch_model(binary: Path) -> Path:
    """The embedding model's folder, in the cache that knowledge.py uses too."""
    home = peers.cache() / "knowledge/ods"
    subprocess.run([binary.absolute(), "tools", "index"], env={**os.environ, "ODS_HOME": str(home)}, check=True)
    # The benchmark may go on as another user.
    subprocess.run(["chmod", "-R", "a+rX", home.parent], check=True)
    return home / "cache/embedding"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the ods to measure, such as target/release/ods")
    parser.add_argument("--rounds", type=int, default=40, help="each round times both cases five times")
    parser.add_argument("--misses", action="store_true", help="print the requests whose tool was not found")
    parser.add_argument("--meaning", action="store_true", help="search with the embedding model, downloaded once")
    args = parser.parse_args()
    if not args.binary.is_file() or args.rounds < 1:
        parser.error("give the path of a built ods, and at least one round")
    files = {name: (HERE / name).read_text() for name in ["tools.tsv", "tool_requests.tsv", "tools_server.py"]}
    model = fetch_model(args.binary) if args.meaning else None
    with scratch_home(args.binary) as home:
        for name, text in files.items():
            (home / name).write_text(text)
        (home / "none").mkdir()
        server = ScriptedServer()
        server.answer = ANSWER
        os.environ["OLLAMA_HOST"] = server.url
        for name in dict.fromkeys(row[0] for row in rows(files["tools.tsv"])):
            ods("ten", "mcp", "add", name, "--", "python3", f"{home}/tools_server.py", f"{home}/tools.tsv", name)
        if model:
            shutil.copytree(model, home / "ten/cache/embedding")
            ods("ten", "tools", "index")
        servers = json.loads(ods("ten", "mcp", "list", "--json"))
        print(f"{len(servers)} servers, {sum(len(listed['tools']) for listed in servers)} tools")
        requests = rows(files["tool_requests.tsv"])
        return 0 if all([compare_start(args.rounds), compare_selection(server, requests, args.misses)]) else 1


if __name__ == "__main__":
    sys.exit(main())
