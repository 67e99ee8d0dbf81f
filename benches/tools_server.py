"""An MCP server on stdio that offers one server's rows of tools.tsv. Usage: tools_server.py TOOLS.TSV SERVER"""

import json
import sys
from pathlib import Path

SCHEMA = {
    "type": "object",
    "properties": {
        "target": {"type": "string", "description": "The name or identifier of what to act on"},
        "options": {"type": "object", "description": "Further settings for this operation"},
        "limit": {"type": "integer", "description": "The most results to return", "default": 20},
    },
    "required": ["target"],
}


def main(table: str, server: str) -> None:
    rows = [line.split("\t") for line in Path(table).read_text().splitlines()]
    tools = [{"name": row[1], "description": row[2], "inputSchema": SCHEMA} for row in rows if row[0] == server]
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": server, "version": "1"},
        },
        "tools/list": {"tools": tools},
    }
    for line in sys.stdin:
        request = json.loads(line)
        if request["method"] in results:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": results[request["method"]]}), flush=True)
        elif "id" in request:
            error = {"code": -32601, "message": "this server only lists tools"}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "error": error}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
