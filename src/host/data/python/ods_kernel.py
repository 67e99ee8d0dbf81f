"""Answers one JSON request a line, keeping its variables between them."""

import ast
import contextlib
import inspect
import json
import linecache
import os
import re
import select
import signal
import sys
import tempfile
import traceback
import warnings
from pathlib import Path
from typing import Any

import duckdb
import ods_data
import ods_examples
import ods_mend
import ods_review
from ods_data import Data

MOST_OUTPUT = 1 << 20
NOTHING = re.compile(r"(?im)^(0|0\.0|nan|null|\[no rows\]|Series\(\[\].*|Empty DataFrame)$|[:|=] (0|nan|null)$")
ON_DEMAND = {"pd": "pandas", "np": "numpy", "plt": "matplotlib.pyplot", "pl": "polars"}


def die_with_parent() -> None:
    """A child waits for stdin to close, then kills the whole group, also one that is busy or has children."""
    if os.fork() == 0:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        os.close(1)
        closed = select.poll()
        closed.register(0, select.POLLHUP)
        closed.poll()
        os.kill(0, signal.SIGKILL)


class Kernel:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.output = Path(settings["output"])
        self.folder = str(Path.cwd())
        self.data = Data(settings)
        self.names: dict[str, Any] = {
            "__name__": "__main__",
            "db": self.data.db,
            "load": self.data.load,
            "OUT": self.output,
        }

    def python(self, code: str) -> None:
        """As in a notebook: the last expression is printed. Tables and common libraries are there when named."""
        tree = ast.parse(code)
        linecache.cache["<code>"] = (len(code), None, code.splitlines(True), "<code>")
        for name in {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} - set(self.names):
            if name in ON_DEMAND:
                exec(f"import {ON_DEMAND[name]} as {name}", self.names)
            elif name in self.data.tables:
                self.names[name] = self.data.load(name)
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
        exec(compile(tree, "<code>", "exec"), self.names)
        if isinstance(last, ast.Expr):
            value = eval(compile(ast.Expression(last.value), "<code>", "eval"), self.names)
            if value is not None and "matplotlib" not in repr(
                type(value[0] if isinstance(value, list) and value else value)
            ):
                print(value)

    def script(self, code: str) -> None:
        """As `python FILE` would: nothing is there beforehand."""
        linecache.cache["<code>"] = (len(code), None, code.splitlines(True), "<code>")
        exec(compile(code, "<code>", "exec"), {"__name__": "__main__"})

    def handle(self, request: dict[str, Any]) -> Any:
        text, folder = request["text"], request.get("folder") or self.folder
        # Only when the shell has moved, so that the code's own chdir lasts.
        if folder != self.folder:
            self.folder = folder
            os.chdir(folder)
        match request["op"]:
            case "python":
                self.python(text)
            case "script":
                self.script(text)
            case "sql":
                self.data.sql(text)
            case "describe":
                tables = self.data.open(text)
                return [{"name": table.name, "profile": table.describe(), "code": table.code} for table in tables]
            case "doubts":
                return ods_review.doubts(self.data, request["question"], text)
            case "examples":
                return ods_examples.examples(self.data, request["question"], text == "python")
            case "mend_sql":
                return ods_mend.mend_query(self.data, text)
            case "mend_python":
                return ods_mend.mend_script(self.data, text)
            case "printer":
                parts = [inspect.getsource(part) for part in (ods_data.cell, ods_data.show)]
                return "\n\n".join(
                    [f"import math\nfrom typing import Any\n\nSHOWN_ROWS = {ods_data.SHOWN_ROWS}\n", *parts]
                )
        return None

    def plots(self) -> list[str]:
        pyplot, saved = sys.modules.get("matplotlib.pyplot"), []
        for number in pyplot.get_fignums() if pyplot else []:
            path = next(path for n in range(1, 1 << 30) if not (path := self.output / f"plot-{n}.png").exists())
            assert pyplot
            pyplot.figure(number).savefig(path, dpi=100, bbox_inches="tight")
            pyplot.close(number)
            saved.append(str(path))
        return saved

    def explain(self, error: BaseException) -> str:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == "<code>"]
        where = f"at: {frames[-1].line}\n" if frames else ""
        hint = ""
        if isinstance(error, PermissionError):
            hint = "\nThere is no network, and files can be written only in the folder OUT."
        elif isinstance(error, ModuleNotFoundError):
            hint = "\ninstall_package, or the command `ods data install`, can add it."
        elif isinstance(error, MemoryError):
            hint = "\nUse sql for data this large, or raise data.megabytes."
        return where + "".join(traceback.format_exception_only(error)).strip().removeprefix("_duckdb.")[:1500] + hint

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        reply: dict[str, Any] = {"id": request["id"]}
        os.ftruncate(1, 0)
        os.lseek(1, 0, os.SEEK_SET)
        try:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            reply["value"] = self.handle(request)
            reply["plots"] = self.plots()
        except BaseException as error:
            if not (isinstance(error, SystemExit) and not error.code):
                reply["error"] = self.explain(error)
        finally:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
        sys.stdout.flush()
        size = os.fstat(1).st_size
        start, end = os.pread(1, MOST_OUTPUT, 0), os.pread(1, 4096, max(size - 4096, MOST_OUTPUT))
        reply["output"] = (start + (b"\n[...]\n" + end if end else b"")).decode(errors="replace")
        if request["op"] in ("python", "sql"):
            reply["output"] += "".join(f"[{note}]\n" for note in self.notes(request, reply["output"]))
        return reply

    def notes(self, request: dict[str, Any], output: str) -> list[str]:
        """What may have made the output wrong."""
        code, misses = request["text"], []
        if NOTHING.search(output[:2000]):
            # A file that has gone or changed since it was opened must not cost the kernel its variables.
            with contextlib.suppress(duckdb.Error):
                misses = self.data.misses(code)
        ambiguities = ods_review.ambiguities(self.data, code) if request["op"] == "sql" else []
        return misses + ambiguities + ods_review.sorted_as_text(self.data, code)


def main() -> None:
    die_with_parent()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    warnings.simplefilter("ignore")
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    kernel = Kernel(json.loads(sys.argv[1]))
    # What the code prints, from C or a child too, goes to a file; what it reads is empty.
    printed = tempfile.TemporaryFile()
    for descriptor, file in enumerate([open(os.devnull), printed, printed]):
        os.dup2(file.fileno(), descriptor)
    for line in requests:
        print(json.dumps(kernel.answer(json.loads(line)), default=str), file=replies, flush=True)


if __name__ == "__main__":
    main()
