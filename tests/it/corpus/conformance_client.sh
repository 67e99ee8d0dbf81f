#!/bin/sh
# Plays the client in a scenario of the MCP conformance suite, with the commands that a user would type.
set -eu
ODS_HOME=$(mktemp -d)
# A browser whose user agrees to everything.
printf '#!/bin/sh\nexec curl --silent --location --noproxy "*" "$@"\n' >"$ODS_HOME/browser"
chmod +x "$ODS_HOME/browser"
export ODS_HOME BROWSER="$ODS_HOME/browser"

given() {
  printf '%s' "$MCP_CONFORMANCE_CONTEXT" | python3 -c "import json, sys; print(json.load(sys.stdin)['$1'])"
}

case $MCP_CONFORMANCE_SCENARIO in
  auth/basic-cimd) set -- "$1" --client-id https://conformance-test.local/client-metadata.json ;;
  auth/pre-registration) set -- "$1" --client-id "$(given client_id)" --client-secret "$(given client_secret)" ;;
esac
ods mcp add test "$@"
case $MCP_CONFORMANCE_SCENARIO in
  initialize) ;;
  tools_call) ods tools call --yes test_add_numbers '{"a": 2, "b": 3}' ;;
  sse-retry) ods tools call --yes test_test_reconnection ;;
  elicitation-*) ods tools call --yes test_test_client_elicitation_defaults ;;
  *) ods tools call --yes test_test-tool || { ods mcp login test && ods tools call --yes test_test-tool; } ;;
esac
