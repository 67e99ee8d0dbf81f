"""Reads a whole table once, to count it and to check that each column's reading fits every cell."""

import re
from typing import Any

import ods_cells as cells
from ods_cells import Reading, literal
from ods_tables import FREQUENT, Column, Table, quoted

MISSING = ", ".join(map(literal, cells.ABSENT))


def kind_of(sql_type: str) -> str:
    if re.fullmatch(r"\w*INT\w*|DOUBLE|FLOAT|DECIMAL.*", sql_type) and sql_type != "INTERVAL":
        return "number"
    return (
        "date" if re.match("DATE|TIMESTAMP", sql_type) else "text" if sql_type == "VARCHAR" else sql_type.lower()[:30]
    )


def measures(number: int, column: Column, varied: bool) -> dict[str, str]:
    value, raw, kind = f"v{number}", column.raw, column.reading.kind
    found = {"count": f"count({value})"}
    if kind in ("number", "date"):
        found |= {"low": f"min({value})", "high": f"max({value})"}
        if (
            column.cells is None
            or kind == "date"
            or not any(re.search(r"\.\d*[1-9]", cell) for cell in column.cells[:20])
            or "translate" in column.sql
        ):
            exact = (
                f"{value} = floor({value}) AND abs({value}) < 9e15" if kind == "number" else f"{value} = {value}::DATE"
            )
            found["whole"] = f"bool_and({exact})"
    elif kind == "text" and not varied:
        found["frequent"] = f"approx_top_k({value}, {FREQUENT})"
    if column.cells is not None and kind != "text":
        # CASE looks at a cell's text only where it could not be read, which FILTER would not.
        unread = f"WHEN {value} IS NULL THEN CASE WHEN lower(trim({raw})) NOT IN ({MISSING}) THEN {raw} END"
        zeros = f"WHEN {raw} >= '00' AND {raw} < '0:' THEN {raw}" if kind == "number" else ""
        misread = f"WHEN {column.reading.misread.replace('{}', raw)} THEN {raw}" if column.reading.misread else ""
        found["misfit"] = f"any_value(CASE {unread} {zeros} {misread} END)"
    if column.reading.rival:
        found["rival"] = f"count({column.reading.rival.replace('{}', raw)})"
    return found


def profile(db: Any, table: Table, day_first: bool | None, decimal: str | None) -> None:
    if not table.columns:
        described = db.execute(f"DESCRIBE SELECT * FROM {table.source}").fetchall()
        table.columns = [Column(name, quoted(name), Reading(kind_of(kind), "{}")) for name, kind, *_ in described]
    texts = [column for column in table.columns if column.cells is not None]
    # One column that can only be read one way settles the others.
    marks = (
        {decimal}
        if decimal
        else {mark for column in texts if len(fits := cells.marks(column.cells or [])) == 1 for mark in fits}
    )
    unsettled, examples = (
        texts,
        db.execute(
            f"SELECT {', '.join(column.raw for column in table.columns)} FROM {table.source} LIMIT 2000"
        ).fetchall(),
    )
    for attempt in range(6):
        for column in unsettled:
            column.reading = (
                cells.choose(column.cells or [], marks, table.separator, day_first) if attempt < 4 else cells.TEXT
            )
            column.whole = False
        seen = [
            list(dict.fromkeys(str(row[n]).strip() for row in examples if row[n])) for n in range(len(table.columns))
        ]
        wanted = [measures(n, column, len(seen[n]) > 100) for n, column in enumerate(table.columns)]
        values = ", ".join(
            f"{column.reading.sql.replace('{}', column.raw)} AS v{n}" for n, column in enumerate(table.columns)
        )
        picks = ", ".join(sql for found in wanted for sql in found.values())
        table.rows, *flat = db.execute(
            f"SELECT count(*), {picks} FROM (SELECT *, {values} FROM {table.source})"
        ).fetchone()
        unsettled = []
        for column, names, first in zip(table.columns, wanted, seen, strict=True):
            got = {name: flat.pop(0) for name in names}
            column.missing, column.low, column.high = table.rows - got["count"], got.get("low"), got.get("high")
            column.whole = bool(got.get("whole"))
            column.frequent = (got.get("frequent") or first[:FREQUENT]) if column.reading.kind == "text" else []
            if got.get("misfit") is not None and column.cells is not None:
                column.cells.append(got["misfit"])
                unsettled.append(column)
            elif got.get("rival") == got["count"]:
                note = "AMBIGUOUS: day and month cannot be told apart, so it is left as text; set data.day_first"
                column.reading, column.frequent, column.whole = (
                    Reading("text", cells.TEXT.sql, note),
                    first[:FREQUENT],
                    False,
                )
            elif column.reading.kind == "number" and column.whole and re.search(r"(?i)\bdate", column.name):
                serial = 20_000 < column.low and column.high < 60_000
                column.reading.note = "perhaps a spreadsheet's dates, as days since 1899-12-30" if serial else ""
        if not unsettled:
            return
