#!/usr/bin/env bash
# Reproduces docs/performance.md: every benchmark, or those named. It needs Linux, with bwrap, git, jq and micromamba.
# Those on a real model take hours on two cores, and run only if OLLAMA is the address of a server on this machine
# that has smollm2:1.7b and smollm2:360m from "ods setup -m".
set -euo pipefail
cd "$(dirname "$0")/.."
cargo build --release --locked --bins --examples
ods=$(realpath "${CARGO_TARGET_DIR:-target}/release/ods")
# The benchmarks give up root, so its Python has to be where others can read it.
home=${XDG_CACHE_HOME:-$HOME/.cache}/ods-dev/bench
((EUID)) || home=/var/cache/ods-peers/home
python=$(PATH=/usr/local/bin:/usr/bin:/bin:$PATH UV_PYTHON_PREFERENCE=only-system ODS_HOME=$home "$ods" data setup)
ODS_HOME=$home "$ods" data install drain3
chmod -R a+rX "$home"

wanted=" $* " missed=0
bench() {
  [[ $wanted == '  ' || $wanted == *" $1 "* ]] || return 0
  echo "== $*"
  "$python" -B -u "benches/$1.py" "$ods" "${@:2}" || missed=1
}

for name in startup sandbox digest repl knowledge kernel evolve incidents wide; do bench "$name"; done
bench tools --meaning
if [[ -n ${OLLAMA-} ]]; then
  model=(--ollama "$OLLAMA")
  for name in repl analyze evolve agent; do bench "$name" "${model[@]}"; done
  bench 'do' "${model[@]}"
  bench 'do' "${model[@]}" --model smollm2:360m
  bench 'do' "${model[@]}" --systems no-examples no-files no-peek no-repair
  bench agent "${model[@]}" --part tuning
  bench agent "${model[@]}" --unled
  bench incidents "${model[@]}"
  bench incidents "${model[@]}" --largest 1e6 --every 4 --systems ods aichat sgpt oshell
fi
exit "$missed"
