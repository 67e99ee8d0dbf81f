#!/bin/sh
# An ods tool. Any language will do; docs/plugins.md has the details.
set -eu

if [ "${1-}" = --describe ]; then
  # effects: none to only read; or any of "write", "network", "unconfined".
  cat <<'JSON'
{
  "name": "NAME",
  "description": "Say here what it does, in the words that people would ask with",
  "parameters": {
    "type": "object",
    "properties": { "text": { "type": "string" } }
  },
  "effects": []
}
JSON
  exit
fi

# The arguments arrive on stdin as one line of JSON. What is printed goes to the model.
read -r arguments
printf 'NAME was called with %s\n' "$arguments"
