"""The mistakes of any program: another axis, a missing bracket, a mean in place of a sum."""

import ast
from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

from seq2seq.course.exercises.generated.solution import (
    IT,
    WORDS,
    Edit,
    Solution,
    called,
    calls_a_part,
    code,
    is_read,
    with_fields,
)

Kinds = Mapping[str, set[int | str]]  # by variable: its number of axes, or what else it is

OPERATORS = {
    ast.Add: ("+", "an addition"), ast.Sub: ("-", "a subtraction"), ast.Mult: ("*", "a product"),
    ast.Div: ("/", "a division"), ast.Pow: ("**", "a power"), ast.Mod: ("%", "a remainder"),
    ast.MatMult: ("@", "a matrix product"), ast.FloorDiv: ("//", "a division that rounds down"),
    ast.BitAnd: ("&", '"and"'), ast.BitOr: ("|", '"or"'), ast.Lt: ("<", '"less than"'),
    ast.LtE: ("<=", '"at most"'), ast.Gt: (">", '"more than"'), ast.GtE: (">=", '"at least"'),
    ast.Eq: ("==", '"equal"'), ast.NotEq: ("!=", '"not equal"'),
}  # fmt: skip
SYMBOLS = {kind: symbol for kind, (symbol, _) in OPERATORS.items()}
MEANINGS = dict(OPERATORS.values())
CONFUSED_WITH = {
    "+": "- *", "-": "+ /", "*": "/ + @", "/": "* //", "**": "*", "@": "*", "//": "%", "%": "//",
    "&": "|", "|": "&", "<": "<= >", "<=": "< >=", ">": ">= <", ">=": "> <= ==", "==": "!= >=",
    "!=": "== >",
    "sum": "mean max", "mean": "sum median", "max": "min sum", "min": "max", "var": "std",
    "std": "var", "maximum": "minimum", "minimum": "maximum", "argmax": "argmin",
    "argsort": "sort", "any": "all", "all": "any", "tanh": "sigmoid relu", "sigmoid": "tanh relu",
    "softmax": "sigmoid log_softmax", "log_softmax": "softmax log", "sin": "cos", "cos": "sin",
    "sqrt": "square rsqrt", "rsqrt": "sqrt reciprocal", "square": "abs", "log": "log2 log10 log1p",
    "log1p": "log", "exp": "exp2", "zeros": "ones", "ones_like": "zeros_like",
    "full_like": "zeros_like", "append": "extend", "round": "floor ceil trunc", "repeat": "tile",
    "equal": "not_equal", "not_equal": "equal",
}  # fmt: skip
REDUCTIONS = {"sum", "mean", "max", "min", "var", "std", "softmax", "log_softmax", "norm"}
REPEATABLE = {"tanh", "sigmoid", "softmax", "sqrt", "square", "exp", "log", "norm", "drop"}


def axes(solution: Solution, node: Any) -> Iterator[Edit]:
    by_reshape = "a reshape is used in place of a transpose"
    if isinstance(node, ast.Attribute) and node.attr == "T":
        x = code(node.value)
        yield Edit("a transpose is missing", {node: x})
        yield Edit(by_reshape, {node: f"{x}.reshape({x}.shape[::-1])"})
    if isinstance(node, ast.Subscript) and ast.unparse(node.value).endswith(".shape"):
        for axis in range(4):
            yield Edit(f"the wrong size is used{solution.place(node)}", {node.slice: str(axis)})
    if not isinstance(node, ast.Call):
        return
    if called(node) in ("transpose", "swapaxes") and node.args:
        yield Edit(by_reshape, {node: f"ops.reshape({code(node.args[0])}, {IT}.shape)"})
    others = [each for each in node.keywords if each.arg != "axis"]
    if called(node) in REDUCTIONS or others != node.keywords:
        for other_axis in (0, 1, 2, -1, -2, None):
            keywords = [*others, ast.keyword("axis", ast.Constant(other_axis))]
            along = "all axes at once" if other_axis is None else "another axis"
            fault = f"{solution.action(node)} works along {along}"
            yield Edit(fault, {node: with_fields(node, keywords=keywords)})


def functions(solution: Solution, node: Any) -> Iterator[Edit]:
    name = called(node)
    for other in CONFUSED_WITH.get(name, "").split():
        function = ast.unparse(node.func).removesuffix(name) + other
        yield Edit(f"you use {WORDS[other]} in place of {WORDS[name]}", {node.func: function})


def brackets(solution: Solution, node: Any) -> Iterator[Edit]:
    fault = "a bracket is missing or misplaced"
    if isinstance(node, ast.BinOp) and (outer := SYMBOLS.get(type(node.op))):
        left, right = node.left, node.right
        if isinstance(left, ast.BinOp) and (inner := SYMBOLS.get(type(left.op))):
            a, b, c = map(code, (left.left, left.right, right))
            yield Edit(fault, {node: f"{a} {inner} ({b} {outer} {c})"})
            yield Edit(fault, {node: f"({a} {outer} {c}) {inner} {b}"})
        if isinstance(right, ast.BinOp) and (inner := SYMBOLS.get(type(right.op))):
            a, b, c = map(code, (left, right.left, right.right))
            yield Edit(fault, {node: f"({a} {outer} {b}) {inner} {c}"})
            yield Edit(fault, {node: f"{b} {inner} ({a} {outer} {c})"})
        for side, call in (("left", left), ("right", right)):
            if isinstance(call, ast.Call) and call.args:
                inside = ast.Name(f"({with_fields(node, **{side: call.args[0]})})")
                too_much = f"{solution.action(call)} is applied to too much of the expression"
                yield Edit(too_much, {node: with_fields(call, args=[inside, *call.args[1:]])})
    if isinstance(node, ast.Call) and node.args:
        first, *rest = node.args
        if isinstance(first, ast.BinOp):
            for side in ("left", "right"):
                part = ast.Name(with_fields(node, args=[getattr(first, side), *rest]))
                too_little = f"{solution.action(node)} is applied to too little of the expression"
                yield Edit(too_little, {node: with_fields(first, **{side: part})})
        if isinstance(first, ast.Call) and first.args:
            inside = ast.Name(with_fields(node, args=[first.args[0], *rest]))
            fault = f"{solution.action(node)} comes before {solution.action(first)}, not after"
            yield Edit(fault, {node: with_fields(first, args=[inside, *first.args[1:]])})


def operators(solution: Solution, node: Any) -> Iterator[Edit]:
    if isinstance(node, ast.BinOp):
        left, operator, right = node.left, type(node.op), node.right
    elif isinstance(node, ast.Compare) and len(node.ops) == 1:
        left, operator, right = node.left, type(node.ops[0]), node.comparators[0]  # type: ignore[assignment]
    else:
        return
    symbol = SYMBOLS.get(operator, "")
    for other in CONFUSED_WITH.get(symbol, "").split():
        if other in ("*", "/") and "(1)" in (code(left), code(right)):
            continue  # that only leaves the 1 out, which `omissions` says better
        fault = f"you use {MEANINGS[other]} in place of {MEANINGS[symbol]}{solution.place(node)}"
        yield Edit(fault, {node: f"{code(left)} {other} {code(right)}"})
    if symbol in ("-", "/", "@", "**"):
        fault = f"the two sides of {MEANINGS[symbol]} are swapped"
        yield Edit(fault, {left: code(right), right: code(left)})
    term: Any = right
    if called(term) == "float":
        term = term.args[0]
    if symbol in ("+", "-") and called(term) == "log":
        verb, plain = ("multiply", "*") if symbol == "+" else ("divide", "/")
        fault = f"you {verb} a logarithm, where you mean to {verb} the number inside it"
        yield Edit(fault, {node: f"{code(left)} {plain} {code(term.args[0])}"})


def omissions(solution: Solution, node: Any) -> Iterator[Edit]:
    place = solution.place(node)
    if isinstance(node, ast.Call):
        action = solution.action(node)
        inputs = node.args[:3] or [getattr(node.func, "value", node)]  # of a method, its object
        for argument in inputs:
            yield Edit(f"{action} is left out{place}", {node: ast.unparse(argument)})
        for keyword in node.keywords:
            kept = [each for each in node.keywords if each is not keyword]
            fault = f"an option of {action} is left at its default"
            yield Edit(fault, {node: with_fields(node, keywords=kept)})
    elif isinstance(node, ast.BinOp):
        part = {ast.Add: "a term", ast.Sub: "a term", ast.Pow: "a power"}.get(type(node.op))
        for side in (node.left, node.right):
            yield Edit(f"{part or 'a factor'} is left out{place}", {node: ast.unparse(side)})
    elif isinstance(node, ast.UnaryOp):
        yield Edit(f"a sign or a negation is lost{place}", {node: ast.unparse(node.operand)})
    elif isinstance(node, ast.BoolOp):
        for condition in node.values:
            yield Edit("a condition is left out", {node: ast.unparse(condition)})
    elif isinstance(node, ast.IfExp):
        for branch in (node.body, node.orelse):
            yield Edit("two cases are treated as one", {node: ast.unparse(branch)})
    elif isinstance(node, ast.Subscript):
        yield Edit(f"an index or a slice is left out{place}", {node: ast.unparse(node.value)})
    elif isinstance(node, ast.AugAssign):
        target = ast.unparse(node.target)
        overwritten = f"{target} = {ast.unparse(node.value)}"
        yield Edit("a value that should build up is overwritten each time", {node: overwritten})
        yield Edit("a total grows by 1, and not by a value", {node: f"{target} += 1"})
    elif isinstance(node, ast.Assign | ast.Expr):
        yield Edit(f"{solution.action(node.value)} is left out", {node: "pass"})
    elif isinstance(node, ast.If):
        yield Edit("a special case is treated like all the others", {node.test: "False"})


def order(solution: Solution, node: Any) -> Iterator[Edit]:
    is_call = isinstance(node, ast.Call)
    items = node.args if is_call else getattr(node, "elts", [])
    for first, second in combinations(items, 2):
        what = f"arguments of {solution.action(node)}" if is_call else "items"
        fault = f"two {what} are swapped{'' if is_call else solution.place(node)}"
        if is_read(first) and is_read(second):
            names = [solution.variable(each.id, each) for each in (first, second)]
            fault += f": {names[0]} and {names[1]}" if names[0] != names[1] else ""
        swapped = [{first: second, second: first}.get(each, each) for each in items]
        yield Edit(fault, {node: with_fields(node, **{"args" if is_call else "elts": swapped})})


def numbers(solution: Solution, node: Any) -> Iterator[Edit]:
    place = solution.place(node)
    value: Any = node.value if isinstance(node, ast.Constant) else None
    if type(value) is bool:
        yield Edit(f"True and False are confused{place}", {node: str(not value)})
    elif type(value) in (int, float):
        if value == int(value) and abs(value) < 100:
            for other in (value + 1, value - 1):
                yield Edit(f"a number is off by one{place}", {node: str(other)})
        others = [-value, 0.0, 1.0, 2 * value, value / 2, value * 10, value / 10]
        for other in others if isinstance(value, float) else [value // 2] * (value > 2):
            yield Edit(f"a constant has the wrong value{place}", {node: str(other)})
    elif is_read(node) and node.id in "tikn" or called(node) == "len":
        for sign in "+-":
            yield Edit(f"a count or a position is off by one{place}", {node: f"{IT} {sign} 1"})
    elif called(node) == "range" and len(node.args) == 1:
        count = code(node.args[0])
        yield Edit("a loop skips its first iteration", {node: f"range(1, {count})"})
        yield Edit("a loop stops one iteration early", {node: f"range({count} - 1)"})
        yield Edit("a loop runs one iteration too many", {node: f"range({count} + 1)"})


def extras(solution: Solution, node: Any) -> Iterator[Edit]:
    name = called(node)
    if isinstance(node, ast.Call) and node.args:
        action = solution.action(node)
        if name in REPEATABLE:
            twice = with_fields(node, args=[node, *node.args[1:]])
            yield Edit(f"{action} is applied twice", {node: twice})
        if name == "sigmoid":
            yield Edit("a gate g is used as 1 − g", {node: f"1 - {IT}"})
        part: Any
        for part in filter(is_read, ast.walk(node.args[0])) if calls_a_part(node) else []:
            fault = f"{solution.variable(part.id, part)} is added to the output of {action}"
            yield Edit(fault, {node: f"{part.id} + {IT}"})
    if name in ("enumerate", "zip", "range", "reversed", "sorted", "argsort"):
        yield Edit("the order is reversed", {node: f"list({IT})[::-1]"})
    if name in ("enumerate", "zip"):
        yield Edit("a loop skips its first item", {node: f"list({IT})[1:]"})
        yield Edit("a loop skips its last item", {node: f"list({IT})[:-1]"})
    if name == "fromkeys":
        yield Edit("the items are sorted, and so lose their own order", {node: f"sorted({IT})"})


def statements(solution: Solution, node: Any) -> Iterator[Edit]:
    if isinstance(node, ast.For | ast.While) and _is_one_line(last := node.body[-1]):
        indent = " " * node.col_offset
        fault = "a loop's last line is outside the loop, and so runs only once"
        yield Edit(fault, {last: f"pass\n{indent}{IT}"})
    if isinstance(node, ast.For | ast.While):
        fault = "a loop ends after one iteration, as if it returned from inside"
        last, indent = node.body[-1], " " * node.body[-1].col_offset
        whole = ast.unparse(last).replace("\n", f"\n{indent}")
        yield Edit(fault, {last: f"{whole}\n{indent}break"})
    siblings = getattr(solution.parent[node], "body", None)
    if isinstance(siblings, list) and node in siblings[:-1]:
        following = siblings[siblings.index(node) + 1]
        if _is_one_line(node) and _is_one_line(following):
            swapped = {node: ast.unparse(following), following: ast.unparse(node)}
            yield Edit("two steps are done in the wrong order", swapped)


def _is_one_line(statement: ast.stmt) -> bool:
    return statement.lineno == statement.end_lineno


def variables(solution: Solution, node: Any, kinds: Kinds) -> Iterator[Edit]:
    """Replace a variable with another of the same kind.

    A list is never appended to itself: NumPy would expand it until the memory is full.
    """
    if not is_read(node):
        return
    line = solution.source.splitlines()[node.lineno - 1]
    function = solution.function_of(node)
    for name in _variables_above(function, node.lineno):
        if kinds.get(name, set()) & kinds.get(node.id, set()) and f"{name}.append" not in line:
            new, old = solution.variable(name, node), solution.variable(node.id, node)
            fault = f"you use {new} in place of {old}"
            if f"{node.id}.shape" in line:
                fault = "the wrong size is used"
            elif new == old:
                fault = "you use one intermediate result in place of another"
            yield Edit(fault + solution.place(node), {node: name})


def _variables_above(function: ast.FunctionDef, line: int) -> list[str]:
    names = [
        node.arg if isinstance(node, ast.arg) else node.id
        for node in ast.walk(function)
        if isinstance(node, ast.arg | ast.Name) and not is_read(node) and node.lineno <= line
    ]
    return list(dict.fromkeys(names))


KINDS = [axes, functions, brackets, operators, omissions, order, numbers, extras, statements]
