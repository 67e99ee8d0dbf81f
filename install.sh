#!/usr/bin/env bash
# Builds and installs ods, gets a local model serving, and asks it a first question.
set -euo pipefail
cd "$(dirname "$0")"
source scripts/prerequisites.sh

usage() {
  cat <<'USAGE'
Usage: ./install.sh

Builds and installs ods, finds or installs Ollama, sets up a model, and asks it about a sample log.
It needs no sudo and is safe to run again. With no terminal it takes the defaults and leaves start-up files alone.

  ODS_MODEL            the model to set up, in place of one sized to this machine
  CARGO_INSTALL_ROOT   ods goes to its bin folder (default: ~/.cargo)
USAGE
}

# Offers to add the integration to the user's shell, and `bin` to its PATH if that is missing.
offer_integration() {
  local shell=${SHELL-} file lines path
  shell=${shell##*/}
  # Single quotes, which all three shells read alike.
  path="'${bin//\'/\'\\\'\'}'"
  case $shell in
    zsh) file=${ZDOTDIR:-$HOME}/.zshrc ;;
    bash) file=$HOME/.bashrc ;;
    fish) file=${XDG_CONFIG_HOME:-$HOME/.config}/fish/config.fish ;;
    *)
      say "ods is $bin/ods. Its Ctrl+G key is for zsh, bash and fish: see \"ods init --help\"."
      return
      ;;
  esac
  # Terminals on macOS start login shells, which read the first of these that exists, and not .bashrc.
  if [[ $shell == bash && $(uname -s) == Darwin ]]; then
    for file in "$HOME"/.{bash_profile,bash_login,profile,bash_profile}; do [[ ! -e $file ]] || break; done
  fi
  if [[ $shell == fish ]]; then
    lines='ods init fish | source' path="fish_add_path --path $path"
  else
    lines="eval \"\$(ods init $shell)\"" path="export PATH=$path:\"\$PATH\""
  fi
  [[ :$users_path: == *":$bin:"* ]] || lines=$path$'\n'$lines

  if grep -qs "^[^#]*ods init $shell" "$file"; then
    say "$file already loads the shell integration"
  elif [[ -t 0 ]] && agrees "Add Ctrl+G and \"ods fix\" to $file?"; then
    mkdir -p "$(dirname "$file")"
    printf '\n# ods: Ctrl+G and "ods fix"\n%s\n' "$lines" >>"$file"
    say 'Added. It takes effect in each new shell.'
  else
    say "For Ctrl+G and \"ods fix\", add this to $file:"$'\n'"$lines"
  fi
}

case ${1-} in
  '') ;;
  -h | --help) usage && exit 0 ;;
  *) usage >&2 && exit 2 ;;
esac

users_path=$PATH
root=${CARGO_INSTALL_ROOT:-${CARGO_HOME:-$HOME/.cargo}}
bin=$root/bin
data=${XDG_DATA_HOME:-$HOME/.local/share}/ods
[[ -z ${ODS_HOME-} ]] || data=$ODS_HOME/data

require_c_compiler
ensure_rust
say 'Building ods; the first build takes some minutes'
cargo install --locked --force --path . --root "$root" ||
  fail 'the build failed' "cargo's message above names the cause"

# man looks in share/man beside each folder on PATH.
"$bin/ods" man "$root/share/man/man1"

# A server that already answers, here or elsewhere, needs no Ollama program.
"$bin/ods" models list >/dev/null 2>&1 || ensure_ollama "$data/ollama"
say 'Setting up a model'
"$bin/ods" setup ${ODS_MODEL:+--model "$ODS_MODEL"}

offer_integration

question='Why did the backup fail?'
say "cat examples/backup.log | ods ask \"$question\""
"$bin/ods" ask "$question" <examples/backup.log
