"""Turns a data file into tables: for each, the code that loads it, and a profile from one pass over all of it."""

import csv
import json
import keyword
import re
import sqlite3
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path
from typing import Any

import ods_cells as cells
import ods_layout as layout
from ods_cells import Reading, literal

FREQUENT = 8


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@dataclass
class Column:
    name: str
    raw: str
    reading: Reading
    # None where the file's own type is trusted.
    cells: list[str] | None = None
    missing: int = 0
    low: Any = None
    high: Any = None
    whole: bool = False
    frequent: list[str] = field(default_factory=list)

    @property
    def sql(self) -> str:
        sql = self.reading.sql.replace("{}", self.raw)
        if self.whole and self.cells is not None:
            return f"{sql}::{'DATE' if self.reading.kind == 'date' else 'BIGINT'}"
        return sql

    def describe(self) -> str:
        kind = "integer" if self.whole and self.reading.kind == "number" else self.reading.kind
        if self.frequent:
            more = ", ..." if len(self.frequent) >= FREQUENT else ""
            kind += " " + ", ".join(literal(value[:40]) for value in self.frequent[: 3 if more else None]) + more
        elif self.low is not None:
            ends = (
                f"{end:.6g}" if isinstance(end, float) and not self.whole else str(end) for end in (self.low, self.high)
            )
            kind += " " + " to ".join(end.removesuffix(" 00:00:00").removesuffix(".0") for end in ends)
        facts = [kind, f"{self.missing} missing" if self.missing else "", self.reading.note]
        return f"{self.name if self.name.isidentifier() else quoted(self.name)}: {'; '.join(filter(None, facts))}"


@dataclass
class Table:
    name: str
    path: Path
    # SQL for the rows as they are in the file, after `setup` has run.
    source: str
    setup: str = ""
    columns: list[Column] = field(default_factory=list)
    rows: int = 0
    notes: list[str] = field(default_factory=list)
    separator: str = ""
    sheet: str = ""

    @property
    def sql(self) -> str:
        if all(column.cells is None for column in self.columns):
            return f"SELECT * FROM {self.source}"
        picks = ",\n  ".join(f"{column.sql} AS {quoted(column.name)}" for column in self.columns)
        return f"SELECT\n  {picks}\nFROM {self.source}"

    @property
    def code(self) -> str:
        """Python that defines the table as a view of the DuckDB connection `db`."""
        lines = "".join(
            f"    {line!r}\n" for line in f"CREATE OR REPLACE VIEW {quoted(self.name)} AS {self.sql}".splitlines(True)
        )
        return f"{self.setup}db.execute(\n{lines})\n"

    def describe(self) -> str:
        sheet = [f"sheet {self.sheet!r}"] if self.sheet else []
        lines = [
            f"{self.name} ({self.rows} rows)",
            *sheet,
            *self.notes,
            *(column.describe() for column in self.columns[:200]),
        ]
        return "\n  ".join(lines + ([f"and {len(self.columns) - 200} more columns"] if len(self.columns) > 200 else []))


def identifier(text: str, reserved: set[str]) -> str:
    name = re.sub(r"\W+", "_", text).strip("_").lower()
    taken = keyword.iskeyword(name) or name in ("db", "pd", "np", "plt", "load", "duckdb", "sheet")
    choices = chain(
        [] if taken or not name.isidentifier() else [name], [f"t_{name}"], (f"t_{name}_{n}" for n in count(2))
    )
    return next(choice for choice in choices if choice not in reserved)


def of_rows(name: str, path: Path, found: layout.Layout, source: str) -> Table:
    columns = [Column(title, f"c{n}", cells.TEXT, [row[n] for row in found.body]) for n, title in found.columns.items()]
    tests = [f"({' OR '.join(f'''trim({column.raw}) <> {literal('')}''' for column in columns)})"]
    tests += [f"trim(coalesce(c{number}, '')) <> {literal(value)}" for number, value in found.strays]
    notes = [f"left out, as not data: the row with {value[:60]!r}" for _, value in found.strays[:5]]
    notes += [f"left out, above the header: {row[:120]}" for row in found.above[-2:]]
    if found.subtotal:
        notes.append(f"it holds subtotals, such as the row with {found.subtotal[:60]!r}; filter those out of any sum")
    return Table(name, path, f"{source}\nWHERE {' AND '.join(tests)}", columns=columns, notes=notes)


def from_frame(name: str, expression: str) -> str:
    return f"import pandas as pd\ndb.register('raw_{name}', {expression})\n"


def pattern(path: Path) -> str:
    """DuckDB reads a file's name as a glob."""
    return literal(re.sub(r"[\[*?]", r"[\g<0>]", str(path)))


def of_text(name: str, path: Path, encoding: str | None = None) -> Table:
    guess, head, tail = layout.sample(path)
    encoding = encoding or guess
    part, file = layout.fenced_part(head), repr(str(path))
    if part is not None:
        inside = re.split(layout.FENCE, head)[part]
        head, tail = inside, inside if tail == head else re.split(layout.FENCE, tail)[0]
        file = f"io.StringIO(re.split({layout.FENCE!r}, open({file}, encoding={encoding!r}).read())[{part}])"
    csv.field_size_limit(layout.SAMPLE_BYTES)
    separator = layout.separator_of(head)
    rows = layout.split(head, separator)
    if head[:4].lower() == "sep=":
        rows[0] = []
    found = layout.find(rows, layout.split(tail, separator))
    names = [f"c{n}" for n in range(found.width)]
    # DuckDB streams the file, but is stricter than pandas about small ones that were typed or edited.
    streams = path.stat().st_size > 8 * layout.SAMPLE_BYTES or is_regular(head, separator, found)
    if streams and encoding == "utf-8-sig" and part is None:
        types = ", ".join(f"{literal(column)}: 'VARCHAR'" for column in names)
        options = (
            f"delim={literal(separator)}, quote='\"', escape='\"', skip={found.skip}, header=false, auto_detect=false"
        )
        ragged = (
            ", null_padding=true"
            if any(0 < len(row) < found.width for row in rows[found.skip :]) or found.strays
            else ""
        )
        table = of_rows(name, path, found, f"read_csv({pattern(path)}, {options}{ragged}, columns={{{types}}})")
    else:
        options = (
            f"sep={separator!r}, encoding={encoding!r}, skiprows={found.skip}, names={names}, skipinitialspace=True"
        )
        table = of_rows(name, path, found, f"raw_{name}")
        table.setup = ("" if part is None else "import io\nimport re\n") + from_frame(
            name, f"pd.read_csv({file}, {options}, index_col=False, dtype='string', keep_default_na=False)"
        )
    table.separator = separator
    return table


def is_regular(text: str, separator: str, found: layout.Layout) -> bool:
    one_line_end = text.count("\r") == 0 or text.count("\r") == text.count("\r\n") == text.count("\n")
    return one_line_end and '"' not in text and found.skip == 1 and not found.strays and f"{separator} " not in text


def of_sheets(name: str, path: Path, reserved: set[str]) -> list[Table]:
    import pandas as pd

    tables: list[Table] = []
    book = pd.ExcelFile(path, engine="calamine")
    sheets = book.parse(sheet_name=None, header=None, dtype="string", keep_default_na=False)
    sheets = {title: sheet.fillna("") for title, sheet in sheets.items() if not sheet.empty}
    for title, sheet in sheets.items():
        own = name if len(sheets) == 1 else identifier(title, reserved | {table.name for table in tables})
        found = layout.find(sheet.head(20_000).values.tolist(), sheet.tail(6).values.tolist())
        table = of_rows(own, path, found, f"raw_{own}")
        read = f"pd.read_excel({str(path)!r}, sheet_name={title!r}, header=None, dtype='string', engine='calamine'"
        table.setup = f"import pandas as pd\nsheet = {read}, keep_default_na=False)\n"
        merged = book.book.get_sheet_by_name(title).merged_cell_ranges or []
        if spans := [
            (top, end + 1, column)
            for (top, column), (end, _) in merged
            if found.skip <= top < min(end, len(sheet)) and column < found.width
        ]:
            table.setup += (
                f"for top, end, column in {spans}:\n    sheet.iloc[top:end, column] = sheet.iat[top, column]\n"
            )
        table.setup += f"db.register('raw_{own}', sheet.iloc[{found.skip}:].add_prefix('c'))\n"
        table.sheet, table.separator = title, ","
        tables.append(table)
    return tables


def of_database(path: Path, reserved: set[str]) -> list[Table]:
    # With no log to read, SQLite may want to create its side files, which the kernel cannot.
    address = path.as_uri() + ("?mode=ro" if path.with_name(f"{path.name}-wal").exists() else "?immutable=1")
    listing = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
    tables: list[Table] = []
    for (title,) in sqlite3.connect(address, uri=True).execute(listing).fetchall():
        name = identifier(title, reserved | {table.name for table in tables})
        read = f"pd.read_sql({'SELECT * FROM ' + quoted(title)!r}, sqlite3.connect({address!r}, uri=True))"
        tables.append(Table(name, path, f"raw_{name}", "import sqlite3\n" + from_frame(name, read)))
    return tables


def of_json(name: str, path: Path) -> Table:
    encoding = layout.sample(path)[0]
    if path.stat().st_size > 64 << 20:
        return Table(name, path, f"read_json({pattern(path)})")
    file = f"open({str(path)!r}, encoding={encoding!r})"
    try:
        value, read = json.loads(path.read_text(encoding)), f"json.load({file})"
    except json.JSONDecodeError:
        value, read = None, f"[json.loads(line) for line in {file} if line.strip()]"
    # Records are often a list inside an object, beside lists of other things.
    lists = {key: inner for key, inner in value.items() if isinstance(inner, list)} if isinstance(value, dict) else {}
    keys = [key for key, inner in lists.items() if inner and isinstance(inner[0], dict)]
    keys.sort(key=lambda key: -len(lists[key]))
    is_columns = not keys and bool(lists) and len(lists) == len(value)
    read = f"pd.DataFrame({read})" if is_columns else f"pd.json_normalize({read}{keys[:1] or ''})"
    notes = [f"left out, as shorter than {keys[0]!r}: the list {key!r}" for key in keys[1:]]
    return Table(name, path, f"raw_{name}", "import json\n" + from_frame(name, read), notes=notes)


def tables_of(path: Path, reserved: set[str], encoding: str | None = None) -> list[Table]:
    name = identifier(path.stem, reserved)
    with path.open("rb") as file:
        start = file.read(16)
    if start.startswith(b"PAR1"):
        return [Table(name, path, f"read_parquet({pattern(path)})")]
    if start.startswith((b"ARROW1", b"FEA1")):
        setup = f"import pyarrow.dataset\ndb.register('raw_{name}', pyarrow.dataset.dataset({str(path)!r}, format='feather'))\n"
        return [Table(name, path, f"raw_{name}", setup)]
    if start.startswith(b"SQLite format"):
        return of_database(path, reserved)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return of_sheets(name, path, reserved)
    is_json = path.suffix.lower() in (".json", ".jsonl", ".ndjson") or re.match(rb'\s*(\[\s*)?\{\s*("|$)', start)
    return [of_json(name, path) if is_json else of_text(name, path, encoding)]
