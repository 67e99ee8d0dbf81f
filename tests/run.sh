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
    for entry in chromium Xvfb:xvfb xterm pdftotext:poppler-utils; do
      has "${entry%:*}" || missing+=("${entry#*:}")
    done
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
  "$cache/linters/bin/pip" install --quiet --disable-pip-version-check ruff==0.17.8 mypy==2.5.0 uv
}

# Installs the reference MCP servers, the inspector and the conformance suite, and sets `mcp` to their folder.
install_mcp_servers() {
  local node python
  local packages=(server-everything@2026.8.31 server-filesystem@2026.8.31 inspector@2.19.0 conformance@0.1.16)
  local git_server=mcp-server-git==2026.10.19
  mcp=$cache/mcp
  if [[ $(cat "$mcp/versions" 2>/dev/null) != "${packages[*]} $git_server" ]]; then
    say 'Installing MCP servers'
    rm -rf "$mcp"
    mkdir -p "$mcp/bin"
    # Root's tests run as `nobody`, who cannot reach a Node or Python in root's home.
    node=$(command -v node) python=$(command -v python3) || :
    ((EUID)) || python=$(PATH=/usr/local/bin:/usr/bin command -v python3)
    if [[ -n $node && ($EUID != 0 || $node != "$HOME"/*) ]] && (($(node -p 'parseInt(process.versions.node)') >= 24)); then
      ln -s "$node" "$mcp/bin/node"
    elif conda_forge "$mcp/nodejs" nodejs=24; then
      ln -s ../nodejs/bin/node "$mcp/bin/node"
    elif has brew && brew install node; then
      ln -s "$(brew --prefix)/bin/node" "$mcp/bin/node"
    else
      fail 'the tests need Node.js 24 or later' 'install it or micromamba, then run this script again'
    fi
    ln -s "$python" "$mcp/bin/python3"
    PATH=$mcp/nodejs/bin:$PATH npm install --prefix "$mcp" --silent --ignore-scripts --no-audit --no-fund \
      "${packages[@]/#/@modelcontextprotocol/}"
    "$cache/linters/bin/pip" --python "$python" install --quiet --disable-pip-version-check --target "$mcp/python" "$git_server"
    echo "${packages[*]} $git_server" >"$mcp/versions"
  fi
  ((EUID == 0)) || return 0
  scratch=$(mktemp -d /tmp/ods-mcp.XXXXXX)
  cp -R "$mcp" "$scratch"
  chmod -R a+rX "$scratch"
  mcp=$scratch/mcp
}

# Installs Ray, moto and the AWS CLI, and sets `cluster` to their folder.
install_cluster_tools() {
  local packages=('ray[default]==2.61.0' 'moto[server]' awscli)
  cluster=$cache/cluster
  if [[ $(cat "$cluster/versions" 2>/dev/null) != "${packages[*]}" ]]; then
    say 'Installing Ray, moto and the AWS CLI'
    rm -rf "$cluster"
    "$cache/linters/bin/uv" pip install --quiet --python "$(readlink "$mcp/bin/python3")" --compile-bytecode --target "$cluster" "${packages[@]}"
    echo "${packages[*]}" >"$cluster/versions"
  fi
  ((EUID == 0)) || return 0
  cp -al "$cluster" "$scratch" 2>/dev/null || cp -af "$cluster" "$scratch"
  cluster=$scratch/cluster
}

# Has ods build its Python environment, which is kept between runs, and sets `python` to its interpreter.
build_python() {
  local path=$PATH
  say 'Building the Python environment'
  ((EUID)) || path=/usr/local/bin:/usr/bin:/bin
  python=$(PATH=$path UV_PYTHON_PREFERENCE=only-system ODS_HOME=$cache/home "${CARGO_TARGET_DIR:-target}/debug/ods" data setup)
  ((EUID == 0)) || return 0
  cp -al "${python%/bin/python}" "$scratch" 2>/dev/null || cp -af "${python%/bin/python}" "$scratch"
  python=$scratch/env/bin/python
}

clean_up() {
  [[ -z $scratch ]] || rm -rf "$scratch"
  [[ -z $server ]] || { kill "$server" 2>/dev/null && wait "$server"; } || :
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
  curl --silent --noproxy '*' --retry 60 --retry-delay 1 --retry-connrefused --output /dev/null "http://$address" ||
    fail 'Ollama did not start' "read $cache/ollama.log"
  ODS_HOME=$cache/home OLLAMA_HOST=$address cargo run --locked --quiet -- setup --model smollm2:135m
}

scratch='' server=''
trap clean_up EXIT
mkdir -p "$cache"
install_system_packages
require_c_compiler
ensure_rust
install_linters
lint
install_mcp_servers
install_cluster_tools
start_ollama
build_python
say 'Testing'
cargo build --locked --quiet --examples
ODS_TEST_CLUSTER=$cluster ODS_TEST_MCP=$mcp ODS_TEST_OLLAMA=$address ODS_TEST_PYTHON=$python \
  cargo test --locked --no-fail-fast --lib --test it -- --include-ignored "$@"
