#!/bin/sh
# Runs one candidate inside a service's job. Each line of the report starts with the mark, since logs get mixed.
# The project is a file, an address, Base64 after "=", or nothing if the current folder already holds it.
mark=$1 seconds=$2 project=$3 patch=$4 data=$5
shift 5
work=$(mktemp -d) && mkdir "$work/p" || exit
trap 'rm -rf "$work"' EXIT
if [ -n "$project" ]; then
  case $project in
  =*) printf %s "${project#=}" | base64 -d ;;
  http*) curl -fsS "$project" || python3 -c 'import sys,urllib.request as u;sys.stdout.buffer.write(u.urlopen(sys.argv[1]).read())' "$project" ;;
  *) cat "$project" ;;
  esac | tar -xzof - -C "$work/p" && cd "$work/p" || exit
fi
printf %s "$patch" | base64 -d | tar -xzof - && : >"$work/start" || exit
[ -z "$data" ] || export INPUT_URI="$data"
PYTHONDONTWRITEBYTECODE=1 timeout -k 5 "$seconds" "$@" >"$work/out" 2>"$work/err" </dev/null &
trap 'kill $!' TERM
wait $!
status=$?
trap - TERM
{
  grep -a KPI "$work/out" | tail -n 1000 | sed 's/^/out /'
  tail -n 40 "$work/err" | sed 's/^/err /'
  echo
  find . -type f -newer "$work/start" | head -n 200 | sed 's/^../new /'
  echo "end $status"
} | sed "s/^/$mark:/"
