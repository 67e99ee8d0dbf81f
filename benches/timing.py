"""Times whole programs side by side, as an unprivileged user in a scratch home."""

import os
import platform
import re
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

NOBODY = 65534


@dataclass
class Case:
    name: str
    argv: list[str]
    expected: str = ""
    stdin: str = ""
    # How many times slower than ods it should be.
    target: float = 1
    seconds: list[float] = field(default_factory=list)

    @property
    def ms(self) -> float:
        return statistics.median(self.seconds) * 1000

    def run(self, prefix: tuple[str, ...] = ()) -> float:
        """Runs it once in the current folder, checks what it printed, and gives the wall time."""
        Path("stdin").write_text(self.stdin)
        argv = [*prefix, *self.argv]
        with open("stdin" if self.stdin else os.devnull) as stdin, open("out", "w") as out, open("err", "w") as err:
            redirections = [(os.POSIX_SPAWN_DUP2, file.fileno(), fd) for fd, file in enumerate([stdin, out, err])]
            environment = dict(os.environ)
            # Forking Python, as `subprocess` may, would add more than the fastest cases take.
            start = time.perf_counter()
            child = os.posix_spawn(argv[0], argv, environment, file_actions=redirections, setsid=True)
            _, status = os.waitpid(child, 0)
            seconds = time.perf_counter() - start
        printed = Path("out").read_text()
        if status != 0 or self.expected not in printed:
            sys.exit(f"{self.name} failed or did not print {self.expected!r}:\n{printed}{Path('err').read_text()}")
        return seconds

    def peak_mb(self) -> float:
        """Measured by time(1): a child of this process would inherit Python's own peak."""
        on_macos = sys.platform == "darwin"
        self.run(("/usr/bin/time", "-l") if on_macos else ("/usr/bin/time", "-f", "%M maximum resident"))
        peak = int(re.findall(r"(\d+) +maximum resident", Path("err").read_text())[-1])
        return peak * (1 if on_macos else 1024) / 1e6


def measure(cases: list[Case], rounds: int, repeats: int = 1) -> None:
    """Takes the cases in turn, so that a busy moment slows them all. A first run of each is not counted."""
    for case in cases:
        case.run()
    for _ in range(rounds):
        for case in cases:
            case.seconds += [case.run() for _ in range(repeats)]


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


@contextmanager
def scratch_home(binary: Path, *programs: Path, **folders: Path) -> Iterator[Path]:
    """A folder with the programs in its `bin`, and copies of `folders`. A caller that is root gives that up for good."""
    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    with tempfile.TemporaryDirectory(prefix="ods-bench-", dir="/tmp") as folder:
        home = Path(folder)
        (home / "bin").mkdir()
        shutil.copy(binary, home / "bin/ods")
        for program in programs:
            shutil.copy(program, home / "bin")
        for name, source in folders.items():
            shutil.copytree(source, home / name)
        if os.geteuid() == 0:
            for path in [home, *home.rglob("*")]:
                os.chown(path, NOBODY, NOBODY)
            os.setgroups([])
            os.setgid(NOBODY)
            os.setuid(NOBODY)
        os.chdir(home)
        os.environ.clear()
        os.environ.update(HOME=str(home), TMPDIR=str(home), PATH=f"{home}/bin:/usr/bin:/bin", SHELL="/bin/bash")
        os.environ.update(LANG="C.UTF-8", TERM="xterm")
        yield home
