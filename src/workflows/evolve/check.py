"""Prints what is wrong with the Python on stdin, without running it: its syntax, or a name that nothing defines."""

import ast
import builtins
import sys

try:
    source = sys.stdin.buffer.read()
    compile(source, "code", "exec")
except SyntaxError as error:
    sys.exit(f"SyntaxError: {error.msg}: {(error.text or '').strip()}")
nodes = list(ast.walk(ast.parse(source)))
known = set(dir(builtins))
for node in nodes:
    known.update(str(getattr(node, field, "")).split(".")[0] for field in ("name", "asname", "arg", "rest"))
    if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
        known.add(node.id)
for node in nodes:
    if isinstance(node, ast.Name) and node.id not in known and not node.id.startswith("__") and "*" not in known:
        sys.exit(f"NameError: name '{node.id}' is not defined")
