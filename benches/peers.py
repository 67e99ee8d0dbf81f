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


def cache() -> Path:
    # Root's peers are run by `nobody`, who cannot enter root's home or use a Python that is kept there.
    if os.geteuid() == 0:
        return Path("/var/cache/ods-peers")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ods-dev/peers"


def install_once(name: str, packages: list[str], commands: list[list[str | Path]]) -> Path:
    folder = cache() / name
    stamp = folder / "installed"
    if not stamp.exists() or stamp.read_text().split() != packages:
        print(f"Installing {' '.join(packages)} in {folder}", file=sys.stderr)
        for command in commands:
            subprocess.run(command, check=True)
        stamp.write_text("\n".join(packages))
    return folder


def python_environment(name: str, packages: list[str]) -> Path:
    python, folder = "/usr/bin/python3" if os.geteuid() == 0 else sys.executable, cache() / name
    fill: list[str | Path] = [folder / "bin/pip", "install", "--quiet", *packages]
    return install_once(name, packages, [[python, "-m", "venv", "--clear", folder], fill])


def install() -> dict[str, Path]:
    """Each peer's program, by name."""
    helpers = Path(__file__).parent.parent / "scripts/prerequisites.sh"
    script = 'source "$0"; conda_forge "$@" || fail "cannot install $2" "install micromamba, mamba or conda"'
    folders = [install_once("aichat", [AICHAT], [["bash", "-c", script, helpers, cache() / "aichat", AICHAT]])]
    folders += [python_environment(name, packages) for name, packages in PYTHON_PEERS.items()]
    return {folder.name: folder / "bin" / folder.name for folder in folders}


def configure(home: Path, url: str, model: str = MODEL) -> dict[str, str]:
    """Writes the peers' settings into `home`, which is also their working folder, and gives their environment."""
    client = {"type": "openai-compatible", "name": "local", "api_base": f"{url}/v1", "models": [{"name": model}]}
    (home / "aichat").mkdir()
    (home / "aichat/config.yaml").write_text(json.dumps({"model": f"local:{model}", "clients": [client]}))
    # By default ollama-shell runs a model's commands without asking.
    oshell = {"default_model": model, "provider": {"host": url}, "shell": {"enabled": False}}
    (home / "config.json").write_text(json.dumps(oshell))
    return {
        "AICHAT_CONFIG_DIR": str(home / "aichat"),
        "OLLAMA_HOST": url,
        "OSHELL_DEFAULT_MODEL": model,
        "OSHELL_PROVIDER__HOST": url,
        "API_BASE_URL": f"{url}/v1",
        "DEFAULT_MODEL": model,
        "OPENAI_API_KEY": "unused",
        # Anything meant for another host ends at the local server, which refuses it.
        "http_proxy": url,
        "https_proxy": url,
        "no_proxy": "127.0.0.1",
    }
