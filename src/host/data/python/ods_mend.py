"""Mends the slips in a model's code that have only one meaning."""

import ast
import re

from ods_data import Data
from ods_review import words
from ods_tables import quoted


def mend_query(data: Data, query: str) -> str:
    columns = [column for table in data.tables.values() for column in table.columns]

    def respell(match: re.Match[str]) -> str:
        meant = {
            column.name
            for column in columns
            if words(match[1]) in (words(column.name), words(column.name.split("(")[0]))
        }
        return quoted(meant.pop()) if len(meant) == 1 else match[0]

    query = re.sub(r'"([^"]+)"', respell, query)
    # A column of another table, which has one column in common with this one, calls for a join on that.
    source = re.findall(r"(?i)\b(?:from|join) (\w+)", query)
    if len(source) == 1 and source[0] in data.tables:
        own = {column.name for column in data.tables[source[0]].columns}
        for other in data.tables.values():
            theirs = {column.name for column in other.columns}
            if len(own & theirs) == 1 and any(words(name) in words(query) for name in theirs - own):
                joined = f"FROM {source[0]} JOIN {other.name} USING ({quoted(min(own & theirs))})"
                query = re.sub(rf"(?i)from {source[0]}\b", joined.replace("\\", "\\\\"), query)
                break
    # An aggregate cannot stand in WHERE, and one in ORDER BY needs groups.
    compared = r"(?is)(FROM (\w+) WHERE (?:(?!SELECT|HAVING).)*[<>=] ?)\(?((?:avg|min|max|median)\([^()]+\))"
    if (found := re.search(compared, query)) and query.count("(") == query.count(")"):
        rest = (
            query[found.end() :].removeprefix(")")
            if found[0].count("(") > found[0].count(")")
            else query[found.end() :]
        )
        query = f"{query[: found.end(1)]}(SELECT {found[3]} FROM {found[2]}){rest}"
    ordered = (
        r'(?is)^SELECT (\w+|"[^"]+") (FROM (?:(?!GROUP BY|SELECT).)*) (ORDER BY (?:sum|avg|count|min|max|median)\(.*)'
    )
    return re.sub(ordered, r"SELECT \1 \2 GROUP BY \1 \3", query)


def mend_script(data: Data, code: str) -> str:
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
