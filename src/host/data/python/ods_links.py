"""Finds the columns, values and numbers that a question names, and so its shape: "which C has the highest C in Y"."""

import re
from dataclasses import dataclass, field

from ods_cells import literal
from ods_data import Data
from ods_tables import Column, Table, quoted

WORD = re.compile(r"\d+(?:\.\d+)?(?![^\W_])|[^\W_]+")
ENDINGS = ("", "s", "es", "ed", "d", "ing", "ment", "ments", "er", "ers", "ly", "ion")
# Looking values up reads the whole table, so in larger ones only the frequent values are known.
MOST_SEARCHED_ROWS = 2_000_000


@dataclass
class Links:
    # In the order in which the question names them.
    shape: list[str] = field(default_factory=list)
    columns: list[Column] = field(default_factory=list)
    values: list[tuple[Column, str]] = field(default_factory=list)
    numbers: list[str] = field(default_factory=list)
    years: list[str] = field(default_factory=list)
    # The column that holds years or dates.
    calendar: Column | None = None
    tables: list[Table] = field(default_factory=list)


def tokens(text: str) -> list[str]:
    return WORD.findall(re.sub(r"(?<=\d),(?=\d{3})", "", text).lower())


def is_form_of(word: str, stem: str) -> bool:
    """Whether the word is the stem inflected, or the stem is short for it, as "unemp" is for "unemployment"."""
    inflected = any(word == stem + ending for ending in ENDINGS[: None if len(stem) > 3 else 2])
    return (
        inflected
        or word == stem[:-1] + "ies"
        or word + "s" == stem
        or len(stem) > 3
        and len(word) > 7
        and word.startswith(stem)
    )


def is_calendar(column: Column) -> bool:
    return column.reading.kind == "date" or column.whole and column.name.lower() in ("year", "yr")


def values_in(data: Data, table: Table, column: Column, words: list[str]) -> list[str]:
    if table.rows > MOST_SEARCHED_ROWS:
        return column.frequent
    phrases = {"".join(words[start : start + size]) for size in range(1, 6) for start in range(len(words))}
    phrases |= {phrase.removesuffix("s") for phrase in phrases}
    name, wanted = quoted(column.name), ", ".join(map(literal, phrases | {""}))
    query = f"""SELECT DISTINCT {name} FROM {quoted(table.name)}
        WHERE regexp_replace(lower({name}), '[^\\pL\\pN]', '', 'g') IN ({wanted}) ORDER BY 1 LIMIT 50"""
    return [value for (value,) in data.db.execute(query).fetchall()]


def link(data: Data, question: str) -> Links:
    words, links = tokens(question), Links()
    names: list[tuple[list[str], Table, Column, str | None]] = []
    for table in data.tables.values():
        for column in table.columns:
            names.append((tokens(column.name.split("(")[0]), table, column, None))
            found = values_in(data, table, column, words) if column.reading.kind == "text" else []
            # A value such as "No" or "A" is more likely a word of the question, unless it is spelt alike.
            names += [
                (tokens(one), table, column, one)
                for one in found
                if len(one) > 3 or one.isupper() and len(one) > 1 and one in question
            ]
    names = sorted((name for name in names if name[0]), key=lambda name: -len(name[0]))
    links.calendar = next((column for _, _, column, _ in names if is_calendar(column)), None)
    words = re.sub(r"\b(many .*) in total$", r"\1", " ".join(words)).split()
    at = 0
    while at < len(words):
        fits = [name for name in names if len(words) - at >= len(name[0]) and all(map(is_form_of, words[at:], name[0]))]
        # A column that several tables share says nothing of which one is meant.
        for stem, table, column, value in fits[:1]:
            links.shape.append("V" if value else "YEAR" if is_calendar(column) else "C")
            if value:
                links.values.append((column, value))
            elif not is_calendar(column) and column not in links.columns:
                links.columns.append(column)
            if table not in links.tables and sum(other[0] == stem for other in fits) == 1:
                links.tables.append(table)
            at += len(stem)
        if fits:
            continue
        word, at = words[at], at + 1
        if not re.fullmatch(r"[\d.]+", word):
            links.shape.append("YEAR" if word in ("year", "years") else word)
        elif links.calendar and re.fullmatch(r"1[6-9]\d\d|20\d\d", word):
            links.shape.append("Y")
            links.years.append(word)
        else:
            links.shape.append("N")
            links.numbers.append(word)
    if not links.tables or "both" in words:
        links.tables = list(data.tables.values())[: 2 if "both" in words else 1]
    return links
