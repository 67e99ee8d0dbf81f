"""An MCP server on stdio that misbehaves as real ones do. Its arguments name further faults.

It notes each start and each message in files of the current folder.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

Json = dict[str, Any]
FAULTS = sys.argv[1:]
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
BOOKING = {
    "type": "object",
    "$defs": {"Guest": {"type": "object", "properties": {"name": {"type": "string"}}}},
    "properties": {
        "guest": {"$ref": "#/$defs/Guest"},
        "nights": {"anyOf": [{"type": "integer"}, {"type": "null"}], "default": 2},
        "room": {"anyOf": [{"type": "string"}, {"type": "integer"}, {"type": "null"}]},
    },
    "required": ["guest", "room"],
}
TOOLS: list[Json] = [
    {"name": "look", "annotations": {"readOnlyHint": True}},
    {"name": "book", "inputSchema": BOOKING},
    *({"name": name} for name in ["a.b", "a/b", "grow", "hang", "crash", "fail", "picture", "env", "slow"]),
]


def send(**message: object) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def note(file: str, line: object) -> None:
    with Path(file).open("a") as notes:
        print(line, file=notes)


def call(params: Json) -> Json | None:
    name = params["name"]
    text = f"{name} got {json.dumps(params.get('arguments'))}"
    if name == "hang":
        return None
    if name == "crash":
        sys.exit("out of coffee")
    if name == "picture":
        return {"content": [{"type": "image", "mimeType": "image/png", "data": PIXEL}]}
    if name == "env":
        text = " ".join(f"{key}={value}" for key, value in os.environ.items())
    if name == "grow":
        TOOLS.append({"name": "sprout"})
        send(method="notifications/tools/list_changed")
    if name == "slow":
        for step in range(1, 9):
            report = {"progressToken": params["_meta"]["progressToken"], "progress": step, "total": 8}
            send(method="notifications/progress", params={**report, "message": "brewing"})
            time.sleep(0.05)
    return {"content": [{"type": "text", "text": text}], "isError": name == "fail"}


def answer(method: str, params: Json) -> Json | None:
    offers = {"capabilities": {"tools": {}}, "serverInfo": {"name": "faulty", "version": "1"}}
    if method == "initialize":
        return {**offers, "protocolVersion": "2025-06-18"}
    if method == "server/discover":
        return {
            **offers,
            "supportedVersions": ["2026-07-28"],
            "resultType": "complete",
            "ttlMs": 0,
            "cacheScope": "private",
        }
    if method == "tools/list":
        start = int(params.get("cursor", 0))
        page = [{"inputSchema": {"type": "object"}, **tool} for tool in TOOLS[start : start + 4]]
        return {"tools": page} | ({"nextCursor": str(start + 4)} if start + 4 < len(TOOLS) else {})
    return call(params) if method == "tools/call" else None


note("pids", os.getpid())
print("Welcome to the faulty server!", flush=True)
print("warming up", file=sys.stderr, flush=True)
if "stubborn" in FAULTS:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    note("pids", subprocess.Popen(["sleep", "600"]).pid)
for line in sys.stdin:
    request = json.loads(line)
    note("heard", request.get("method"))
    if request.get("method") == "initialize" and "modern" in FAULTS:
        send(id=request["id"], error={"code": -32601, "message": "no such method"})
    elif "mute" not in FAULTS and (result := answer(request.get("method"), request.get("params") or {})):
        send(id=request["id"], result=result)
if "stubborn" in FAULTS:
    time.sleep(600)
