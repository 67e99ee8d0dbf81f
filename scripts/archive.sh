#!/usr/bin/env bash
# Builds this system's release archive in target/dist: the program, its manual pages and its licence.
set -euo pipefail
cd "$(dirname "$0")/.."
cargo build --release --locked
target=${CARGO_TARGET_DIR:-target}
name=$("$target/release/ods" --version | tr ' ' -)-$(rustc -vV | sed -n 's/^host: //p')
folder=$target/dist/$name
rm -rf "$folder"
mkdir -p "$folder/bin"
cp "$target/release/ods" "$folder/bin"
cp LICENSE README.md "$folder"
"$folder/bin/ods" man "$folder/share/man/man1"
tar -czf "$folder.tar.gz" -C "$target/dist" "$name"
echo "$folder.tar.gz"
