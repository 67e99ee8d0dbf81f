#!/usr/bin/env python3
"""An ods tool that only reads, so it runs with no question."""

import heapq
import json
import sys
from pathlib import Path

DESCRIPTION = {
    "description": "List the largest files in a folder, to see what takes up space",
    "parameters": {
        "type": "object",
        "properties": {"folder": {"type": "string"}, "count": {"type": "integer"}},
    },
    "effects": [],
}


def main() -> None:
    if sys.argv[1:] == ["--describe"]:
        print(json.dumps(DESCRIPTION))
        return
    arguments = json.load(sys.stdin)
    folder = Path(arguments.get("folder", "."))
    if not folder.is_dir():
        sys.exit(f"{folder} is not a folder")
    sizes = ((path.lstat().st_size, str(path)) for path in folder.rglob("*") if path.is_file())
    for size, path in heapq.nlargest(arguments.get("count", 10), sizes):
        print(f"{size} bytes  {path}")


if __name__ == "__main__":
    main()
