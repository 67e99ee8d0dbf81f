"""Decides from a column's cells what they are, and writes the SQL that reads them so."""

import re
from dataclasses import dataclass
from datetime import datetime

MISSING = ("", "na", "n/a", "#n/a", "null", "nan", "none", "-", "--", "–", "—", "?", ".", "$-", "$ -")
SHEET_ERRORS = ("#div/0!", "#value!", "#ref!", "#num!", "#name?")
ABSENT = MISSING + SHEET_ERRORS
LOOKALIKES, PLAIN_FORMS = "(−０１２３４５６７８９．，－", "--0123456789.,-"
ORNAMENT = "[$€£¥%\\s\u00a0\u202f'’)]|USD|EUR|GBP|CHF"
POINT = re.compile(r"[-+]?((\d+|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
COMMA = re.compile(r"[-+]?(\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?([eE][-+]?\d+)?")
# Leading zeros, or more digits than a float keeps, make it an identifier.
IDENTIFIER = re.compile(r"0\d+|\d{16,}|\+\d{9,}|\d+E\d+")
CLEAR_DAYS = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d.%m.%y",
    "%d %b %Y",
    "%d %B %Y",
    "%d-%b-%Y",
    "%d-%b-%y",
]
CLEAR_DAYS += ["%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"]
DAY_FIRST, MONTH_FIRST = ["%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y"], ["%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"]
TIMES = [
    "",
    " %H:%M:%S",
    " %H:%M",
    "T%H:%M:%S",
    " %H:%M:%S.%f",
    "T%H:%M:%S.%f",
    "T%H:%M:%SZ",
    " %I:%M %p",
    " %I:%M:%S %p",
]
MOSTLY_NUMBERS = "mostly numbers"
ZONED = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d(:?\d\d)?)")


@dataclass
class Reading:
    kind: str
    # With {} for the cell's text. It gives NULL for what it cannot read.
    sql: str
    note: str = ""
    # The other way to read dates that fit both orders.
    rival: str = ""
    # True of a cell that `sql` reads, but wrongly.
    misread: str = ""


TEXT = Reading("text", "nullif(trim({}), '')")


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def present(cells: list[str]) -> list[str]:
    return [cell for cell in dict.fromkeys(cell.strip() for cell in cells) if cell.lower() not in ABSENT]


def bare(cell: str) -> str:
    return re.sub(ORNAMENT, "", cell).translate(str.maketrans(LOOKALIKES, PLAIN_FORMS))


def marks(cells: list[str]) -> set[str]:
    """The decimal marks under which every cell is a number."""
    values = [bare(cell) for cell in present(cells) if cell.lower().lstrip("+-") not in ("inf", "infinity")]
    return {mark for mark, form in ((".", POINT), (",", COMMA)) if values and all(map(form.fullmatch, values))}


def not_thousands(sql: str, mark: str) -> str:
    """SQL for whether the mark stands anywhere but between groups of digits."""
    return rf"regexp_matches({sql}, '[{mark}](\d?(\D|$)|\d\d([^\d{mark}]|$)|\d\d\d\d)')"


def number(cells: list[str], file_marks: set[str], separator: str) -> Reading | None:
    fits, note = marks(cells), ""
    # Spaces stand only between thousands; otherwise it is a phone number or a code.
    if not fits or any(IDENTIFIER.fullmatch(cell) or re.search(r"\d \d(?!\d\d\b)|\) ?\d", cell) for cell in cells):
        return None
    currencies = set(re.findall("[$€£¥]|USD|EUR|GBP|CHF", " ".join(cells)))
    if len(currencies) > 1:
        return Reading("text", TEXT.sql, f"amounts in several currencies: {' '.join(sorted(currencies))}")
    doubtful = next((cell for cell in cells if len(fits) == 2 and re.search("[.,]", cell)), None)
    if doubtful and len(file_marks) != 1:
        if separator != "," and not (separator != ";" and "." in doubtful):
            note = f"AMBIGUOUS: in {doubtful} the mark may be decimal or for thousands; set data.decimal"
            return Reading("text", TEXT.sql, note)
        note = f"{doubtful} is read as thousands" if "," in doubtful else ""
    mark = next(iter(fits if len(fits) == 1 else file_marks if len(file_marks) == 1 else "."))
    sql = "{}"
    if any(bare(cell) != cell for cell in cells):
        sql = f"translate(regexp_replace({sql}, {literal(ORNAMENT)}, '', 'g'), '{LOOKALIKES}', '{PLAIN_FORMS}')"
        note = "in percent" if any("%" in cell for cell in cells) else note
    misread = ""
    if mark == ",":
        sql, misread = f"translate({sql}, ',.', '.')", not_thousands(sql, ".")
    elif any("," in bare(cell) for cell in cells):
        sql, misread = f"replace({sql}, ',', '')", not_thousands(sql, ",")
    return Reading("number", f"nullif(try_cast({sql} AS DOUBLE), 'nan')", note, misread=misread)


def parses(cell: str, form: str) -> bool:
    try:
        datetime.strptime(cell, form)
    except ValueError:
        return False
    return True


def date_sql(cells: list[str], days: list[str]) -> str:
    forms: list[str] = []
    for cell in cells:
        if not any(parses(cell, form) for form in forms):
            found = next((day + time for time in TIMES for day in days if parses(cell, day + time)), None)
            if found is None:
                return ""
            forms.append(found)
    if forms == ["%Y-%m-%d"]:
        return "try_cast({} AS TIMESTAMP)"
    # DuckDB's %Y would also take a year of two digits.
    return f"try_strptime(trim({{}}), [{', '.join(map(literal, sorted(forms, key=lambda form: '%y' not in form)))}])"


def choose(cells: list[str], file_marks: set[str], separator: str, day_first: bool | None) -> Reading:
    cells = present(cells)
    if found := number(cells, file_marks, separator):
        return found
    odd = [cell for cell in cells[-2000:] if not marks([cell])]
    if 0 < 3 * len(odd) <= len(cells[-2000:]):
        return Reading("text", TEXT.sql, f"{MOSTLY_NUMBERS}, but it holds {odd[0][:40]!r}")
    if cells and not odd and not marks(cells):
        return Reading("text", TEXT.sql, f"{MOSTLY_NUMBERS}, but with both a point and a comma as the decimal mark")
    if cells and all(map(ZONED.fullmatch, cells)):
        return Reading("date", "timezone('UTC', try_cast({} AS TIMESTAMPTZ))", "in UTC")
    if not cells or not all(6 <= len(cell) <= 32 and re.search(r"\d", cell) for cell in cells):
        return TEXT
    # The newest are those that an earlier choice could not read.
    cells = cells[:150] + cells[150:][-20:]
    day, month = date_sql(cells, CLEAR_DAYS + DAY_FIRST), date_sql(cells, CLEAR_DAYS + MONTH_FIRST)
    note = "two-digit years are read as 1969 to 2068" if "%y" in day + month else ""
    if day and month and day != month:
        return (
            Reading("date", day, note, month)
            if day_first is None
            else Reading("date", day if day_first else month, note)
        )
    return Reading("date", day or month, note) if day or month else TEXT
