"""Just enough of an MCP client to call the tools of `ods mcp serve`."""

import json
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count


@contextmanager
def served() -> Iterator[Callable[[str, object], str]]:
    """A function from a tool's name and arguments to the server's reply. Every call is approved."""
    argv, numbers = ["ods", "mcp", "serve", "--yes"], count()
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

        def ask(method: str, params: object) -> str:
            assert server.stdout
            request = {"jsonrpc": "2.0", "id": next(numbers), "method": method, "params": params}
            print(json.dumps(request), file=server.stdin, flush=True)
            return server.stdout.readline()

        client = {"name": "bench", "version": "1"}
        ask("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=server.stdin, flush=True)
        yield lambda name, arguments: ask("tools/call", {"name": name, "arguments": arguments})
