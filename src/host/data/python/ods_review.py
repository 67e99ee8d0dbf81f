"""Checks on a model's code that need no model: does it use the data, and does it do what the question says?"""

import re

from ods_cells import MOSTLY_NUMBERS
from ods_data import Data
from ods_links import Links, link

NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?(?!\w)")
COMPARISON = re.compile(r"""("[^"]+"|\w+)\s*(?:[<>]=?|=)\s*('[^']*'|\d[\d.]*)""")
# What a question says, and what code that answers it must then hold.
DEMANDS = {
    r"average|\bmean\b(?! \w+ column)": ("an average", r"avg|mean"),
    r"\btotal (?!number|count)\w": ("a total", r"sum|count|total|len\("),
    r"median": ("the median", r"median|quantile|percentile"),
    r"standard deviation": ("the standard deviation", r"std"),
    r"correlat": ("a correlation", r"corr|pearson|spearman"),
    r"how many|number of rows": ("a count or a sum", r"count|sum|len\(|shape|nunique|size|limit"),
    r"\b(distinct|different|unique)\b": ("distinct values", r"distinct|unique|group ?by"),
    r"\b(percent|percentage|fraction|share|proportion)\b": ("a share", r"/|avg|mean|normalize"),
    r"\b(highest|largest|(?<!at )most|biggest|maximum)\b": ("the highest", r"max|desc|largest|ascending|mode|>"),
    r"\b(lowest|smallest|fewest|minimum)\b": ("the lowest", r"min|smallest|order by(?!.*desc)|sort_values"),
    r"\b(second|third) (high|low|larg|small|most|big|old|young)": (
        "a later rank",
        r"offset|rank|row_number|iloc|nth|<",
    ),
    r"\b(difference|rise|range|increase|decrease)\b": ("a difference", r"-|diff|ptp"),
    r"\bp ?value": ("a p-value", r"pval|p_val|\[1\]|, p\b"),
    r"\br ?(squared|2)\b": ("R squared", r"rsquared|r2|score|\*\* ?2"),
    r"\bspearman": ("a Spearman correlation", r"spearman"),
    r"\bwelch": ("Welch's test", r"equal_var ?= ?false"),
    r"\b(above|over|more than|greater than|exceed\w*) \d": ("what is above a number", r">|<.*\bnot\b|gt\("),
    r"\b(below|under|less than|fewer than) \d|\bnegative": ("what is below a number", r"<|lt\("),
    r"\bat least \d|\d or (more|higher|older|above)": ("what reaches a number", r">=|ge\("),
    r"\bat most \d|\d or (less|fewer|lower|younger|below)": ("what does not pass a number", r"<=|le\("),
    r"\b(missing|blank)\b": ("missing values", r"null|isna|notna|count"),
}


def words(text: str) -> str:
    return " " + re.sub(r"[\W_]+", " ", text.lower()).strip() + " "


def ambiguities(data: Data, code: str) -> list[str]:
    columns = [
        column for table in data.tables.values() for column in table.columns if words(column.name) in words(code)
    ]
    return [f"{column.name} is {column.reading.note}" for column in columns if "AMBIGUOUS" in column.reading.note]


def sorted_as_text(data: Data, code: str) -> list[str]:
    """One stray word makes a column of numbers text, in which 9 comes after 10."""
    found = []
    for column in (column for table in data.tables.values() for column in table.columns):
        name = re.escape(column.name)
        ranked = (
            rf"""(?i)(\b(min|max|median)\(|order by |sort_values\()["']?{name}(?!\w)|{name}["'\]]*\.(min|max|sum)\("""
        )
        if column.reading.note.startswith(MOSTLY_NUMBERS) and re.search(ranked, code):
            found.append(f"{column.name} is {column.reading.note}, so it is compared as text; convert it to numbers")
    return found


def wrong_subject(links: Links, code: str) -> list[str]:
    """A query for "which region..." must give a region, and one for "how many regions?" must count each once."""
    selected = re.match(r"(?is)select (.*?) from ", code)
    shape = " ".join(links.shape)
    subject = re.match(r"(?:\w+ )?(which|what|how many) (C|YEAR)\b", shape)
    if not selected or not subject:
        return []
    column = links.columns[0] if subject[2] == "C" else links.calendar
    if column and subject[1] == "how many":
        is_bare = len(links.columns) == 1 and column.reading.kind == "text" and "where" not in code.lower()
        return [f"count each {column.name} once"] if is_bare and "distinct" not in code.lower() else []
    if column and words(column.name) not in words(selected[1]):
        return [f"the question asks which {column.name}, so select that"]
    return []


def doubts(data: Data, question: str, code: str) -> list[str]:
    asked, written, found = words(question), words(code), []
    columns = [column for table in data.tables.values() for column in table.columns]
    for name, literal in COMPARISON.findall(code if question else ""):
        is_column = any(words(column.name) == words(name) for column in columns)
        if is_column and words(name)[:5] not in asked and words(literal)[:5] not in asked:
            found.append(f"the question says nothing of {name} being {literal}, so leave that filter out")
    # Longest first, so that "sepal length" does not also count as "length", nor "mean radius" as "mean".
    for column in sorted(columns, key=lambda column: -len(column.name)):
        name = words(column.name.split("(")[0])
        if name in asked and len(name) > 4:
            # What is counted or ranged over need not be computed with.
            is_subject = re.search(
                f"(many|each|every|per|any|one|a|the){name}(with|when|where|in|that|is|has|$)", asked
            ) or re.search(f"(many|number of){name}", asked)
            if name not in written and not is_subject and not re.search(r"(?i)select \*|describe\(", code):
                found.append(f"the question names the column {column.name}, and the code does not use it")
            asked = asked.replace(name, " ")
    links = link(data, question)
    for column, value in links.values:
        if words(value) not in written and not re.search("(?i)group ?by", code):
            found.append(f"the question is about {column.name} = '{value}', and the code does not filter on that")
    found += wrong_subject(links, code)
    if re.match(r"(?i)select \*", code) and re.match(r" (what (is|was)|how) ", asked):
        found.append("it selects every column, and the question asks for one value")
    if re.search(r"(?i)count\(distinct (.+?)\).* \1 is null", code):
        found.append("missing values are counted with count(*)")
    if (
        re.search(r"(?i)count\(distinct", code)
        and " how many " in asked
        and not links.columns
        and "YEAR" not in links.shape
    ):
        found += [] if re.search("distinct|different|unique|kinds|types", asked) else ["count the rows, with count(*)"]
    used = {float(number) for number in NUMBER.findall(code)}
    for number in NUMBER.findall(re.sub(r"(?<=\d),(?=\d{3})", "", question)):
        if (
            not {float(number), float(number) / 100, float(number) + 1, float(number) - 1} & used
            and words(number) in asked
        ):
            found.append(f"the question says {number}, and the code does not use it")
    for says, (what, holds) in DEMANDS.items():
        if re.search(says, asked) and not re.search(holds, code.lower(), re.DOTALL):
            found.append(f"the question asks for {what}, and the code does not compute one")
    return ambiguities(data, code) or found + data.misses(code) + sorted_as_text(data, code)
