"""Finds the table inside a text file or a sheet: its separator, header, and the rows that are not data."""

import codecs
import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from ods_cells import ABSENT

SAMPLE_BYTES = 1 << 18
Rows = list[list[str]]
FENCE = r"(?m)^```.*\n?"
TOTAL = re.compile(r"(?i)\b((sub|grand )?totals?|sum|summe|gesamt|totale|totaal)\b")


@dataclass
class Layout:
    skip: int
    width: int
    # Column numbers with their names; empty columns at the edges are left out.
    columns: dict[int, str]
    body: Rows
    # Columns with the values that mark a repeated header, a total or a footnote.
    strays: list[tuple[int, str]]
    # Rows above the header that are more than a title.
    above: list[str]
    # One of the subtotals in a file that is too long to find them all.
    subtotal: str


def filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def is_number(cell: str) -> bool:
    return cell.strip().lstrip("+-").replace(".", "").replace(",", "").isdigit()


def sample(path: Path) -> tuple[str, str, str]:
    """The file's codec, its first lines, and its last ones."""
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(SAMPLE_BYTES)
        file.seek(max(size - 4096, 0) // 2 * 2)
        tail = file.read()
    encoding = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}.get(head[:2], "utf-8")
    try:
        text = codecs.getincrementaldecoder(encoding)().decode(head)
    except UnicodeDecodeError:
        encoding, text = "cp1252", head.decode("cp1252", "replace")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"line {line} holds a NUL byte; remove those, or save it as CSV (UTF-8), Excel or Parquet")
    text, codec = text.removeprefix("\ufeff"), {"utf-8": "utf-8-sig", "cp1252": "cp1252"}.get(encoding, "utf-16")
    if size <= SAMPLE_BYTES:
        return codec, text, text
    return codec, text.rpartition("\n")[0], tail.decode(encoding, "replace").partition("\n")[2]


def fenced_part(text: str) -> int | None:
    """Which part holds the table, when a reply that was saved from a chat is split at its fences."""
    parts = re.split(FENCE, text)
    # After an odd number of quotes, the fence is inside a cell.
    if len(parts) == 1 or parts[0].count('"') % 2:
        return None
    if len(parts) > 3:
        raise ValueError("it holds several blocks between ``` lines; save each table in a file of its own")
    return 1 if len(parts) == 3 or len(parts[1]) > len(parts[0]) else 0


def split(text: str, separator: str) -> Rows:
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True))


def separator_of(text: str) -> str:
    """The one that gives most rows the same width. Commas come last, as they are also decimal marks."""
    if text[:4].lower() == "sep=":
        return text[4]

    def steadiness(separator: str) -> float:
        widths = Counter(len(row) for row in split(text[:30_000], separator) if row)
        width, rows = max(widths.items(), key=lambda item: item[::-1], default=(0, 0))
        titles = [row for row in split(text[:30_000], separator) if len(row) == width][:1]
        # In one column of decimal commas, only the header has no comma.
        lone = separator == "," and width == 2 and widths[1] > 0 and all(map(is_number, titles[0]))
        return rows / widths.total() if width > 1 and not lone else 0

    best = max("\t;|,", key=steadiness)
    return best if steadiness(best) >= 0.4 else "\t"


def is_units(rows: Rows) -> bool:
    """Whether the first row only names the units of the numbers under it."""
    if len(rows) < 3:
        return False
    below = [
        [row[n] for row in rows[1:] if n < len(row) and row[n].strip().lower() not in ABSENT]
        for n in range(len(rows[0]))
    ]
    named = [
        (cell.strip(), cells) for cell, cells in zip(rows[0], below, strict=True) if cell.strip().lower() not in ABSENT
    ]
    return bool(named) and all(
        len(cell) < 12 and not is_number(cell) and cells and all(map(is_number, cells)) for cell, cells in named
    )


def shape(cell: str) -> str:
    return "date" if re.match(r"\s*\d{1,4}([-/.])\d\d?\1\d{2,4}", cell) else "number" if is_number(cell) else ""


def is_data(row: list[str], below: Rows) -> bool:
    """Whether a first row has numbers and dates wherever the rows under it do, and so is no header."""
    columns = [{shape(other[n]) for other in below if n < len(other) and other[n].strip()} for n in range(len(row))]
    typed = [
        (cell.strip(), shapes)
        for cell, shapes in zip(row, columns, strict=True)
        if len(shapes) == 1 and "" not in shapes
    ]
    years = len(typed) > 1 and all(cell.isdigit() and 1800 < int(cell) < 2200 for cell, _ in typed)
    return bool(typed) and not years and all(shape(cell) in shapes for cell, shapes in typed)


def footnotes(last: Rows, first: int) -> list[str]:
    """Closing rows of one cell that are set apart by an empty row, or that read as a remark."""
    notes = []
    for number in reversed(range(1, len(last))):
        text = last[number][first].strip() if first < len(last[number]) else ""
        is_remark = text.startswith(("*", "#")) or ": " in text or text.count(" ") > 3
        if (
            filled(last[number]) == 1
            and text
            and not shape(text)
            and (is_remark or " " in text and not filled(last[number - 1]))
        ):
            notes.append(text)
        elif filled(last[number]):
            break
    return notes


def amounts(cell: str) -> list[float]:
    """What the cell may stand for, under either decimal mark."""
    text = re.sub(r"[^\d.,-]", "", cell)
    spellings = [text.replace(",", ""), text.replace(".", "").replace(",", ".")]
    return [float(one) if re.fullmatch(r"-?\d+\.?\d*", one) else 0.0 for one in spellings]


def totals(body: Rows) -> list[tuple[int, str]]:
    """Rows that are called a total and hold the sum of those above: all of them, or those since the last total."""
    found, since, misses = [], 0, 0
    plain: Rows = []
    for row in body:
        label = next(((n, cell.strip()) for n, cell in enumerate(row) if TOTAL.search(cell)), None)
        if label and any(
            (value := amounts(cell)[mark])
            and abs(value - sum(amounts(other[n])[mark] for other in part)) <= 0.001 * abs(value)
            for part in (plain[since:], plain)
            for n, cell in enumerate(row)
            for mark in (0, 1)
        ):
            found.append(label)
            since = len(plain)
        else:
            plain.append(row)
            misses += bool(label)
        if misses > 5:
            break  # The word is part of the data.
    return [label for label in dict.fromkeys(found) if all(row[label[0]].strip() != label[1] for row in plain)]


def closing_total(last: Rows) -> list[tuple[int, str]]:
    """Of a file too long to add up here: its last row, if that alone is plainly called a total."""
    labels = [
        [(n, cell.strip()) for n, cell in enumerate(row) if TOTAL.fullmatch(cell.strip(" :"))]
        for row in last
        if filled(row)
    ]
    return labels[-1][:1] if labels and not any(labels[:-1]) else []


def with_groups(above: list[str], header: list[str]) -> list[str] | None:
    """A header whose names repeat or are missing, completed by the row above it, where a name spans the gaps after it."""
    names = [name.lower() for name in header]
    if filled(above) < 2 or len(set(names)) == len(names) and "" not in names:
        return None
    group, joined = "", []
    for upper, lower in zip_longest(above, header, fillvalue=""):
        group = " ".join(upper.split()) or (group if lower else "")
        joined.append(lower if group == lower else f"{group} {lower}".strip())
    distinct = [name for name in joined if name]
    return joined if len(set(distinct)) == len(distinct) > len(set(filter(None, names))) else None


def find(rows: Rows, last: Rows) -> Layout:
    counts = Counter(filled(row) for row in rows if filled(row))
    if not counts:
        raise ValueError("it is empty")
    usual = max(counts.items(), key=lambda item: item[::-1])[0]
    top = next(n for n, row in enumerate(rows) if filled(row) >= max(usual - 1, min(usual, 2)))
    # "Exported by,Ann" above a narrow table is set apart by the fuller row that follows.
    fuller = [n for n in range(top + 1, min(top + 6, len(rows))) if filled(rows[n]) > filled(rows[top])]
    if fuller and rows[top][0].strip() and not any(map(is_number, rows[fuller[0]])) and filled(rows[top]) < usual:
        top = fuller[0]
    # The upper row of a header of two may be as full as the lower.
    below = [row for row in rows[top + 2 : top + 30] if filled(row)]
    if below and 1 < filled(rows[top]) < usual and not any(map(shape, rows[top + 1])) and any(map(shape, below[0])):
        top += bool(with_groups(rows[top], rows[top + 1]))
    header = [" ".join(cell.split()) for cell in rows[top]]
    grouped = with_groups(rows[top - 1], header) if top else None
    headless = is_data(rows[top], [row for row in rows[top + 1 : top + 30] if filled(row)])
    skip = top + (not headless)
    if not headless and is_units(rows[skip : skip + 20]):
        skip += 1
    body = [row for row in rows[skip:] if filled(row)]
    width = max(map(len, [header, *body]))
    body = [[*row, *[""] * (width - len(row))] for row in body]
    columns: dict[int, str] = {}
    for number in range(width):
        name = "" if headless or number >= len(header) else (grouped or header)[number]
        if name or any(row[number].strip() for row in body):
            name = name or f"column{number + 1}"
            columns[number] = f"{name}_{number + 1}" if name.lower() in map(str.lower, columns.values()) else name
    first = next(iter(columns))
    repeated = not headless and any(row[: len(header)] == rows[top] for row in body)
    strays = [(first, header[first])] if repeated else []
    strays += [(first, note) for note in footnotes(last, first) if usual > 1]
    sums, is_whole = totals(body), rows[-3:] == last[-3:]
    strays += sums if is_whole else closing_total(last)
    body = [row for row in body if not any(row[number].strip() == value for number, value in strays)]
    above = [", ".join(filter(None, map(str.strip, row))) for row in rows[: top - bool(grouped)] if filled(row) > 1]
    return Layout(skip, width, columns, body, strays, above, sums[0][1] if sums and not is_whole else "")
