"""Checks on a model's code that need no model: does it use the data, and does it do what the question says?"""

import ast
import re

from ods_data import Data

NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?(?!\w)")
# What a question says, and what code that answers it must then hold.
DEMANDS = {
    r"average|\bmean\b(?! \w+ column)": ("an average", r"avg|mean"),
    r"median": ("the median", r"median|quantile|percentile"),
    r"standard deviation": ("the standard deviation", r"std"),
    r"correlat": ("a correlation", r"corr|pearson|spearman"),
    r"how many|number of rows": ("a count or a sum", r"count|sum|len\(|shape|nunique|size|limit"),
    r"\b(distinct|different|unique)\b": ("distinct values", r"distinct|unique|group ?by"),
    r"\b(percent|percentage|fraction|share|proportion)\b": ("a share", r"/|avg|mean|normalize"),
    r"\b(highest|largest|most|biggest|maximum)\b": ("the highest", r"max|desc|largest|ascending|mode|>"),
    r"\b(lowest|smallest|fewest|minimum)\b": ("the lowest", r"min|smallest|order by(?!.*desc)|sort_values"),
    r"\b(missing|blank)\b": ("missing values", r"null|isna|notna|count"),
}


def words(text: str) -> str:
    return " " + re.sub(r"[\W_]+", " ", text.lower()).strip() + " "


def ambiguities(data: Data, code: str) -> list[str]:
    columns = [
        column for table in data.tables.values() for column in table.columns if words(column.name) in words(code)
    ]
    return [f"{column.name} is {column.reading.note}" for column in columns if "AMBIGUOUS" in column.reading.note]


def doubts(data: Data, question: str, code: str) -> list[str]:
    asked, written, found = words(question), words(code), []
    columns = [column for table in data.tables.values() for column in table.columns]
    # Longest first, so that "sepal length" does not also count as "length", nor "mean radius" as "mean".
    for name in sorted({words(column.name) for column in columns}, key=len, reverse=True):
        if name in asked and (len(name) > 5 or name in written):
            original = next(column.name for column in columns if words(column.name) == name)
            if (
                name not in written
                and not re.search(f"(many|which|what|each|every|per){name}", asked)
                and " " in name.strip()
            ):
                found.append(f"the question names the column {original}, and the code does not use it")
            asked = asked.replace(name, " ")
    for column in columns:
        values = [value for value in column.frequent if len(value) > 2 and words(value) in asked]
        if values and not any(words(value) in written for value in values) and not re.search("(?i)group ?by", code):
            found.append(f"the question is about {column.name} = '{values[0]}', and the code does not filter on that")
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
    return ambiguities(data, code) or found + data.misses(code)


def mend(data: Data, code: str) -> str:
    """Has a script use the loaded tables where it reads files itself, and print a value that it ends with."""
    tree = ast.parse(code)

    class Reads(ast.NodeTransformer):
        def visit_Call(self, call: ast.Call) -> ast.AST:
            if isinstance(call.func, ast.Attribute) and re.match(
                "read_(csv|excel|parquet|json|table|feather)", call.func.attr
            ):
                named = [
                    name for name in data.tables if words(name) in words(ast.unparse(call)) or len(data.tables) == 1
                ]
                if named:
                    return ast.parse(f"db.table({max(named, key=len)!r}).df()", mode="eval").body
            return self.generic_visit(call)

    before = ast.dump(tree)
    tree = Reads().visit(tree)
    last = tree.body[-1] if tree.body else None
    if "print(" not in code and isinstance(last, ast.Expr) and not ast.unparse(last).startswith("plt."):
        last.value = ast.Call(ast.Name("print"), [last.value], [])
    elif "print(" not in code and isinstance(last, ast.Assign):
        tree.body.extend(ast.parse(f"print({ast.unparse(last.targets[0])})").body)
    return code if ast.dump(tree) == before else ast.unparse(tree)
