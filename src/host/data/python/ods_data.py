"""The tables that a kernel has open, and what it can be asked about them."""

import contextlib
import math
import os
import re
from pathlib import Path
from typing import Any

import duckdb
from ods_cells import literal
from ods_profile import profile
from ods_tables import Table, quoted, tables_of

SHOWN_ROWS = 50
FILE_NAME = re.compile(
    r"(?i)\b(from|join)\s+(?:read_\w+\(\s*(['\"])([^'\"]+)\2\s*\)|(['\"]?)([^'\"\s;,()]+|(?<=['\"])[^'\"]+)\4)"
)


def cell(value: Any) -> str:
    if isinstance(value, float) and math.isfinite(value):
        return f"{value:.12g}"
    return "NULL" if value is None else str(value)


def show(result: Any) -> None:
    """Prints a query's result: one value bare, and more under a header."""
    rows = result.fetchmany(SHOWN_ROWS + 1)
    if len(rows) != 1 or len(rows[0]) != 1:
        print(" | ".join(column[0] for column in result.description))
    for row in rows[:SHOWN_ROWS]:
        print(" | ".join(map(cell, row)))
    if not rows or len(rows) > SHOWN_ROWS:
        print("[more rows follow]" if rows else "[no rows]")


class Data:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        self.db = duckdb.connect(
            config={
                "temp_directory": os.path.join(os.environ["TMPDIR"], "spill"),
                "memory_limit": f"{settings['megabytes'] // 2}MB",
                "autoinstall_known_extensions": False,
            }
        )
        self.db.execute("SET enable_progress_bar = false")
        self.tables: dict[str, Table] = {}
        self.stamps: dict[Path, tuple[int, int]] = {}

    def open(self, name: str | Path) -> list[Table]:
        """A file that has changed is read again."""
        path = Path(name).expanduser().resolve()
        stamp = (path.stat().st_size, path.stat().st_ctime_ns)
        if self.stamps.get(path) != stamp:
            self.close(path)
            try:
                self.read(path, None)
            except duckdb.InvalidInputException as error:
                # Only the start of the file was seen to be UTF-8.
                if "unicode" not in str(error).lower():
                    raise
                self.read(path, "cp1252")
            self.stamps[path] = stamp
        return [table for table in self.tables.values() if table.path == path]

    def close(self, path: Path) -> None:
        self.stamps.pop(path, None)
        for name in [name for name, table in self.tables.items() if table.path == path]:
            self.db.execute(f"DROP VIEW IF EXISTS {quoted(name)}")
            del self.tables[name]

    def read(self, path: Path, encoding: str | None) -> None:
        words = self.db.execute("SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category = 'reserved'")
        for table in tables_of(path, {word for (word,) in words.fetchall()} | set(self.tables), encoding):
            exec(table.setup, {"db": self.db})
            profile(self.db, table, self.settings["day_first"], self.settings["decimal"])
            self.db.execute(f"CREATE OR REPLACE VIEW {quoted(table.name)} AS {table.sql}")
            self.tables[table.name] = table

    def load(self, source: str, table: str | None = None) -> Any:
        """The file's table, or the open table of that name, as a DataFrame."""
        found = self.open(self.tables[source].path if source in self.tables else source)
        wanted = (source if source in self.tables else table or "").lower()
        picked = [one for one in found if not wanted or wanted in (one.name, one.sheet.lower())]
        if len(picked) != 1:
            raise ValueError(f"name one of its tables: load({source!r}, ...) with {[one.name for one in found]}")
        return self.db.table(quoted(picked[0].name)).df()

    def sql(self, query: str) -> None:
        """A file that is named in place of a table is read as `describe_data` would."""

        def as_table(match: re.Match[str]) -> str:
            path = Path(match[3] or match[5]).expanduser()
            is_new = path.resolve() not in self.stamps
            try:
                found = self.open(path) if path.suffix and path.is_file() else []
            except ValueError as error:
                raise ValueError(f"cannot read {path}: {error}") from None
            for note in (note for table in found for note in table.notes if is_new):
                print(f"[{note}]")
            return f"{match[1]} {quoted(found[0].name)}" if len(found) == 1 else match[0]

        for path in list(self.stamps):
            # One that can no longer be read fails only the queries that name it.
            with contextlib.suppress(OSError, ValueError, duckdb.Error):
                self.open(path)
        show(self.db.execute(FILE_NAME.sub(as_table, query)))

    def misses(self, code: str) -> list[str]:
        """For each quoted word that differs from a real value only in case or spaces, that value."""
        words = {single or double for single, double in re.findall(r"'([^'\n]{1,80})'|\"([^\"\n]{1,80})\"", code)}
        notes = []
        for table in self.tables.values():
            asked = words - {column.name for column in table.columns}
            for column in table.columns:
                if asked and column.reading.kind == "text" and column.name.lower() in code.lower():
                    name, keys = (
                        quoted(column.name),
                        ", ".join(literal("".join(word.lower().split())) for word in asked),
                    )
                    query = f"SELECT DISTINCT {name} FROM {quoted(table.name)} WHERE replace(lower({name}), ' ', '') IN ({keys})"
                    real = [value for (value,) in self.db.execute(query).fetchall()]
                    if other := [value for value in real if value not in asked]:
                        notes.append(f"{column.name} is spelt {', '.join(map(literal, other))} in the data")
        return notes
