# Finds or installs what ods is built with and runs on, without sudo. install.sh and tests/run.sh source it.
# shellcheck shell=bash

OLLAMA_RELEASE=https://github.com/ollama/ollama/releases/latest/download

say() {
  printf '==> %s\n' "$1" >&2
}

# fail MESSAGE HINT
fail() {
  printf 'error: %s\nhint: %s\n' "$1" "$2" >&2
  exit 1
}

has() {
  command -v "$1" >/dev/null
}

# Asks a question whose default is yes. With no terminal, that is the answer.
agrees() {
  local answer=''
  [[ ! -t 0 ]] || read -r -p "$1 [Y/n] " answer || return 1
  [[ -z $answer || $answer == [Yy]* ]]
}

download() {
  curl --proto '=https' --fail --location --retry 2 --progress-bar "$@"
}

require_c_compiler() {
  # On macOS `cc` exists before any compiler does, so it has to be run.
  ! ${CC:-cc} --version >/dev/null 2>&1 || return 0
  local command='sudo apt-get install build-essential'
  ! has dnf || command='sudo dnf install gcc'
  ! has pacman || command='sudo pacman -S base-devel'
  [[ $(uname -s) != Darwin ]] || command='xcode-select --install'
  fail 'no C compiler was found' "run \"$command\", then this script again"
}

# Leaves a new enough cargo on PATH. Run it at the top of the checkout.
ensure_rust() {
  local needed version
  needed=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
  PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
  if ! has cargo && ! has rustup; then
    if agrees 'Rust is missing. Install it with rustup?'; then
      download https://sh.rustup.rs | sh -s -- -y --no-modify-path --profile minimal || :
    fi
    has cargo || fail 'no Rust toolchain was found' "install Rust $needed or later (https://rustup.rs), then run this script again"
  fi
  version=$(cargo --version 2>/dev/null | cut -d ' ' -f 2) || :
  [[ $(printf '%s\n' "$needed" "$version" | sort -t . -k 1,1n -k 2,2n -s | sed -n 1p) != "$needed" ]] || return 0
  # A toolchain beside the user's own, whose default stays as it is.
  if has rustup && agrees "ods needs Rust $needed. Add it with rustup?" &&
    rustup toolchain install "$needed" --profile minimal --no-self-update; then
    export RUSTUP_TOOLCHAIN=$needed
    PATH=$(dirname "$(rustup which cargo)"):$PATH
  else
    fail "ods needs Rust $needed, and this is ${version:-none}" 'update Rust (https://rustup.rs), then run this script again'
  fi
}

# Leaves `ollama` on PATH. One that has to be installed without Homebrew goes to $1/bin/ollama.
ensure_ollama() {
  local folder=$1 way
  PATH=$PATH:$folder/bin:/Applications/Ollama.app/Contents/Resources
  ! has ollama || return 0
  mkdir -p "$(dirname "$folder")"
  for way in homebrew conda release; do
    "ollama_from_$way" "$folder" && has ollama && return 0
    # Half an installation must not pass for a whole one on the next run.
    rm -rf "$folder"
  done
  fail 'Ollama could not be installed' 'install it from https://ollama.com/download, then run this script again'
}

ollama_from_homebrew() {
  has brew && say 'Installing Ollama with Homebrew' && brew install ollama
}

ollama_from_conda() {
  local package='ollama=*=cpu*'
  ! has nvidia-smi || package=ollama
  conda_forge "$1" "$package"
}

# conda_forge FOLDER PACKAGE
conda_forge() {
  local client
  for client in micromamba mamba conda; do
    has "$client" || continue
    say "Installing ${2%%=*} from conda-forge"
    "$client" create --yes --quiet --prefix "$1" --override-channels --channel conda-forge "$2" >&2
    return
  done
  return 1
}

ollama_from_release() {
  local archive inside=$1 unpack=zstd digest=sha256sum
  case $(uname -s)-$(uname -m) in
    # The archive for macOS has no bin folder of its own.
    Darwin-*) archive=ollama-darwin.tgz inside=$1/bin unpack=gzip digest='shasum -a 256' ;;
    Linux-x86_64) archive=ollama-linux-amd64.tar.zst ;;
    Linux-aarch64 | Linux-arm64) archive=ollama-linux-arm64.tar.zst ;;
    *) return 1 ;;
  esac
  { has curl && has "$unpack"; } || fail "Ollama's release needs curl and $unpack" 'install them, then run this script again'
  say "Downloading $archive from Ollama's latest release"
  mkdir -p "$inside" && download --output "$1/$archive" "$OLLAMA_RELEASE/$archive" || return
  download --silent --show-error "$OLLAMA_RELEASE/sha256sum.txt" | grep "[ /]$archive\$" |
    (cd "$1" && $digest -c - >&2) || return
  "$unpack" -dc "$1/$archive" | tar -xf - -C "$inside" && rm "$1/$archive"
}
