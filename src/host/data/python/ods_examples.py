"""Worked examples for a question, in the names of the user's own tables, since a small model copies what it is shown."""

import re
from difflib import SequenceMatcher
from itertools import pairwise

import duckdb
from ods_cells import literal
from ods_data import Data
from ods_links import Links, link, tokens
from ods_recipes import QUERIES, SAME_WORDS, SCRIPTS
from ods_tables import Column, quoted

SLOT = re.compile(r"\{(\w+)\}")
MEANING = {word: group.split()[0] for group in SAME_WORDS for word in group.split()}
FILLER = re.compile(
    r"the|an?|of|is|was|are|were|do|does|did|has|have|had|there|s|me|whats?|please|tell|for|in|to|with|that|all|how|much|on|among|where|when|belong|value|it|its|our|my|i|at"
)


def shape_of(words: list[str]) -> list[str]:
    """Without filler, and without the word for the rows, as in "how many flowers"."""
    shape = [MEANING.get(word, word) for word in words if not FILLER.fullmatch(word)]
    is_rows = [
        before in ("many", "percentage") and word.islower() and word.endswith("s")
        for before, word in pairwise(["", *shape])
    ]
    return [word for word, drop in zip(shape, is_rows, strict=True) if not drop]


def shape_of_recipe(question: str) -> list[str]:
    kinds = {"{c": "C", "{v": "V", "{n": "N", "{y": "Y"}
    words = re.findall(r"\{\w+\}|\w+", question.replace("{rows}", ""))
    return shape_of(["YEAR" if word == "{year}" else kinds.get(word[:2], word.lower()) for word in words])


def decisive(shape: list[str]) -> list[str]:
    return sorted(word for word in shape if word in MEANING or word.isupper())


def likeness(asked: list[str], recipe: list[str]) -> float:
    """Words that decide the code count again, wherever they stand."""
    return (
        SequenceMatcher(None, asked, recipe).ratio()
        + 2 * SequenceMatcher(None, decisive(asked), decisive(recipe)).ratio()
    )


def openings(asked: list[str], recipe: list[str], code: str, python: bool) -> list[str]:
    """How the model's first and second tries begin. A recipe for the very question is given whole, to be added to."""
    if python:
        return [code.rpartition("\n")[0] + "\n" if set(decisive(recipe)) <= set(asked) else ""]
    if sorted(asked) == sorted(recipe):
        return [code]
    start = re.match(r".*? FROM .*?( (WHERE|GROUP BY|ORDER BY)|$)", code)
    return ["", start[0] if start and likeness(asked, recipe) > 2.2 else ""]


def source(links: Links) -> tuple[str, str]:
    """The tables as SQL and as pandas, joined on the columns that they share."""
    first, *others = links.tables
    sql, frame = first.name, first.name
    for other in others:
        if shared := [column.name for column in other.columns if column.name in (own.name for own in first.columns)]:
            sql += f" JOIN {other.name} USING ({', '.join(map(spelt, shared))})"
            frame += f".merge({other.name})"
    return sql, frame


def spelt(name: str) -> str:
    return (
        name
        if re.fullmatch(r"[a-z][a-z\d_]*", name) and name not in ("group", "order", "end", "from", "to")
        else quoted(name)
    )


def slots(links: Links, question: str, python: bool) -> dict[str, tuple[str, str]]:
    """For each slot, its words in a question and its spelling in code."""
    everything = [column for table in links.tables for column in table.columns]

    def nearness(column: Column) -> int:
        return sum(word[:3] in (other[:3] for other in tokens(question)) for word in tokens(column.name))

    def named(column: Column) -> tuple[str, str]:
        return " ".join(tokens(column.name.split("(")[0])), repr(column.name) if python else spelt(column.name)

    numbers = [column for column in everything if column.reading.kind == "number" and column is not links.calendar]
    spare = sorted((column for column in numbers if column not in links.columns), key=nearness, reverse=True)
    found = {f"c{n}": named(column) for n, column in enumerate(links.columns + spare, 1)}
    if label := next((column for column in everything if column.reading.kind == "text"), None):
        found["label"] = named(label)
    for n, (column, value) in enumerate(links.values, 1):
        found[f"v{n}"] = value, repr(value) if python else literal(value)
        found[f"k{n}"] = named(column)
    found |= {f"n{n}": (number, number) for n, number in enumerate(links.numbers, 1)}
    found |= {f"y{n}": (year, year) for n, year in enumerate(links.years, 1)}
    if calendar := next(
        (column for column in everything if links.calendar and column.name == links.calendar.name), None
    ):
        words, code = named(calendar)
        is_date = calendar.reading.kind == "date"
        found["date"] = words, code
        found["year"] = "year", f"df[{code}]{'.dt.year' * is_date}" if python else f"year({code})" if is_date else code
    return found | {"t": ("rows", source(links)[python]), "rows": ("rows", "")}


def examples(data: Data, question: str, python: bool) -> tuple[list[tuple[str, str]], list[str]]:
    """Questions with their code, the likeliest last, and the openings that this one suggests."""
    links = link(data, question)
    asked, filling = shape_of(links.shape), slots(links, question, python)
    chosen: list[tuple[str, str]] = []
    starts: list[str] = []
    for words, code in sorted(
        SCRIPTS if python else QUERIES, key=lambda one: -likeness(asked, shape_of_recipe(one[0]))
    ):
        if not set(SLOT.findall(words + code)) <= set(filling):
            continue
        code = SLOT.sub(lambda slot: filling[slot[1]][1], code)
        if python or binds(data, code):
            chosen.insert(0, (SLOT.sub(lambda slot: filling[slot[1]][0], words), code))
            starts = starts or openings(asked, shape_of_recipe(words), code, python)
        if len(chosen) == (2 if python else 4):
            break
    return chosen, starts


def binds(data: Data, query: str) -> bool:
    try:
        data.db.execute(f"DESCRIBE {query}")
    except duckdb.Error:
        return False
    return True
