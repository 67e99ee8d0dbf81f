"""Installs the programs that ods is measured against, once, and sets them up to talk to loopback only."""

import json
import os
import subprocess
import sys
from pathlib import Path

from scripted_server import MODEL

AICHAT = "aichat=0.30.0"
PYTHON_PEERS = {
    # It imports click without depending on it.
    "sgpt": ["shell-gpt==1.5.1", "click"],
    "llm": ["llm==0.36", "llm-ollama==0.19.1"],
    "oshell": ["ollama-shell==0.2.0"],
}


def install() -> dict[str, Path]:
    """Each peer's program, by name."""
    # Root's peers are run by `nobody`, who cannot enter root's home or use a Python that is kept there.
    if os.geteuid() == 0:
        cache, python = Path("/var/cache/ods-peers"), "/usr/bin/python3"
    else:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ods-dev/peers"
        python = sys.executable
    programs = {name: cache / name / "bin" / name for name in ["aichat", *PYTHON_PEERS]}
    for name, program in programs.items():
        folder = cache / name
        packages = PYTHON_PEERS.get(name, [AICHAT])
        stamp = folder / "installed"
        if stamp.exists() and stamp.read_text().split() == packages:
            continue
        print(f"Installing {' '.join(packages)} in {folder}", file=sys.stderr)
        if name in PYTHON_PEERS:
            subprocess.run([python, "-m", "venv", "--clear", folder], check=True)
            subprocess.run([program.with_name("pip"), "install", "--quiet", *packages], check=True)
        else:
            helpers = Path(__file__).parent.parent / "scripts/prerequisites.sh"
            script = 'source "$0"; conda_forge "$@" || fail "cannot install $2" "install micromamba, mamba or conda"'
            subprocess.run(["bash", "-c", script, helpers, folder, AICHAT], check=True)
        stamp.write_text("\n".join(packages))
    return programs


def configure(home: Path, url: str) -> dict[str, str]:
    """Writes the peers' settings into `home`, which is also their working folder, and gives their environment."""
    client = {"type": "openai-compatible", "name": "local", "api_base": f"{url}/v1", "models": [{"name": MODEL}]}
    (home / "aichat").mkdir()
    (home / "aichat/config.yaml").write_text(json.dumps({"model": f"local:{MODEL}", "clients": [client]}))
    # By default ollama-shell runs a model's commands without asking.
    oshell = {"default_model": MODEL, "provider": {"host": url}, "shell": {"enabled": False}}
    (home / "config.json").write_text(json.dumps(oshell))
    return {
        "AICHAT_CONFIG_DIR": str(home / "aichat"),
        "OLLAMA_HOST": url,
        "API_BASE_URL": f"{url}/v1",
        "DEFAULT_MODEL": MODEL,
        "OPENAI_API_KEY": "unused",
        # Anything meant for another host ends at the scripted server, which refuses it.
        "http_proxy": url,
        "https_proxy": url,
        "no_proxy": "127.0.0.1",
    }
