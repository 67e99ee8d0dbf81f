#!/usr/bin/env bash
# Runs every linter and every test, after installing what they need. Arguments go to the test binaries.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/prerequisites.sh

cache=${XDG_CACHE_HOME:-$HOME/.cache}/ods-dev

install_system_packages() {
  local entry missing=() sudo=sudo
  # program:package
  for entry in zsh fish shellcheck less jq git curl zstd python3 ps:procps cc:build-essential; do
    has "${entry%:*}" || missing+=("${entry#*:}")
  done
  if has apt-get; then
    python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv)
    has strace || missing+=(strace)
    has ss || missing+=(iproute2)
    ((${#missing[@]})) || return 0
    ((EUID)) || sudo=''
    say "Installing ${missing[*]}"
    $sudo apt-get update --quiet
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install --quiet --yes --no-install-recommends ca-certificates "${missing[@]}"
  elif ((${#missing[@]})); then
    has brew || fail "the tests need ${missing[*]}" 'install them, then run this script again'
    brew install "${missing[@]}"
  fi
}

install_linters() {
  { cargo fmt --version && cargo clippy --version; } >/dev/null 2>&1 || rustup component add rustfmt clippy
  "$cache/linters/bin/pip" --version >/dev/null 2>&1 || python3 -m venv --clear "$cache/linters"
  "$cache/linters/bin/pip" install --quiet --disable-pip-version-check ruff==0.17.8 mypy==2.5.0
}

lint() {
  say 'Linting'
  cargo fmt --check
  cargo clippy --locked --all-targets -- -D warnings
  find . -name target -prune -o \( -name '*.sh' -o -name '*.bash' \) -exec shellcheck --external-sources .ci/run {} +
  zsh --no-exec shell-integration/ods.zsh
  fish --no-execute shell-integration/ods.fish
  "$cache/linters/bin/ruff" check --quiet .
  "$cache/linters/bin/ruff" format --quiet --diff .
  "$cache/linters/bin/mypy"
}

# Starts an Ollama of the tests' own, with a model that is kept between runs, and sets `address`.
start_ollama() {
  ensure_ollama "$cache/ollama"
  address=127.0.0.1:$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
  say "Starting Ollama on $address"
  HOME=$cache OLLAMA_MODELS=$cache/models OLLAMA_HOST=$address OLLAMA_NO_CLOUD=1 ollama serve >"$cache/ollama.log" 2>&1 &
  server=$!
  trap 'kill "$server" 2>/dev/null && wait "$server" || :' EXIT
  curl --silent --noproxy '*' --retry 60 --retry-delay 1 --retry-connrefused --output /dev/null "http://$address" ||
    fail 'Ollama did not start' "read $cache/ollama.log"
  ODS_HOME=$cache/home OLLAMA_HOST=$address cargo run --locked --quiet -- setup --model smollm2:135m
}

mkdir -p "$cache"
install_system_packages
require_c_compiler
ensure_rust
install_linters
lint
start_ollama
say 'Testing'
cargo build --locked --quiet --examples
ODS_TEST_OLLAMA=$address cargo test --locked --no-fail-fast --lib --test it -- --include-ignored "$@"
