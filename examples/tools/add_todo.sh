#!/bin/sh
# An ods tool that writes. Its change is shown first, and can be undone. It needs jq.
set -eu

if [ "${1-}" = --describe ]; then
  cat <<'JSON'
{
  "description": "Add a task or reminder to this folder's TODO.md",
  "parameters": {
    "type": "object",
    "properties": { "task": { "type": "string" } },
    "required": ["task"]
  },
  "effects": ["write"]
}
JSON
  exit
fi

jq -r '"- [ ] " + .task' >>TODO.md
echo "TODO.md has $(grep -c '^- \[ \]' TODO.md) open"
