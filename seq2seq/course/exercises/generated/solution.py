"""A solution's syntax tree: where its values come from, how to edit it, and how to speak of it.

A message may quote only names that the student was given. Everything else is described in words.
"""

import ast
import builtins
import contextlib
import inspect
import re
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from seq2seq.course.exercises.declaration import Exercise
from seq2seq.course.exercises.solutions import blank_source

IT = "_it_"  # in new code, this stands for the node that the code replaces
LIBRARIES = ("ops", "tf", "np", "keras", "math")
WORDS = {
    "sum": "a sum", "mean": "a mean", "median": "a median", "max": "a maximum", "min": "a minimum",
    "maximum": "a maximum", "minimum": "a minimum", "var": "a variance", "abs": "an absolute value",
    "std": "a standard deviation", "argmax": "the place of the maximum", "sort": "a sort",
    "argmin": "the place of the minimum", "argsort": "a sort's indices", "sorted": "a sort",
    "any": "a test that any is true", "all": "a test that all are true", "tanh": "tanh",
    "sigmoid": "a sigmoid", "relu": "a ReLU", "silu": "a SiLU", "softmax": "a softmax",
    "log_softmax": "a log-softmax", "logsumexp": "a log-sum-exp", "sin": "a sine",
    "cos": "a cosine", "sqrt": "a square root", "rsqrt": "one over a square root",
    "square": "a square", "reciprocal": "a reciprocal", "log": "a natural logarithm",
    "log2": "a logarithm to base 2", "log10": "a logarithm to base 10", "exp": "an exponential",
    "log1p": "the logarithm of one more", "exp2": "a power of 2", "zeros": "zeros", "ones": "ones",
    "zeros_like": "zeros", "ones_like": "ones", "full_like": "a constant", "norm": "a norm",
    "append": "adding one item", "extend": "adding several items", "clip": "clipping",
    "round": "rounding to the nearest", "floor": "rounding down", "ceil": "rounding up",
    "trunc": "rounding towards zero", "repeat": "repeating each item", "tile": "tiling the whole",
    "concatenate": "a concatenation", "concat": "a concatenation", "stack": "stacking",
    "split": "a split", "transpose": "a transpose", "swapaxes": "a transpose",
    "reshape": "a reshape", "matmul": "a matrix product", "tensordot": "a matrix product",
    "where": "a choice by a mask", "cumsum": "a running sum", "reverse_sequence": "a reversal",
    "flip": "a reversal", "reversed": "a reversal", "equal": "a test for equal",
    "not_equal": "a test for not equal", "lower": "lower-casing", "permutation": "a shuffle",
    "set": "removing repeats", "fromkeys": "removing repeats", "len": "a count",
    "take": "a look-up of rows", "shuffle": "a shuffle",
}  # fmt: skip


class Edit(NamedTuple):
    fault: str
    changes: Mapping[Any, str]  # the code that takes each node's place


def code(node: ast.AST) -> str:
    return f"({ast.unparse(node)})"


def called(node: ast.AST) -> str:
    """`sum` for `ops.sum(x)`, `x.sum()` and `sum(x)`; nothing for what is not a call."""
    return ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""


def with_fields(node: Any, **fields: Any) -> str:
    return ast.unparse(type(node)(**vars(node) | fields))


def is_read(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)


def calls_a_part(node: ast.AST) -> bool:
    """Whether this calls a layer or function of the model, and not a library's."""
    if not isinstance(node, ast.Call) or not (start := re.match(r"\w+", ast.unparse(node.func))):
        return False
    is_method = isinstance(node.func, ast.Attribute) and start[0] not in ("self", "model")
    return not is_method and start[0] not in (*LIBRARIES, *vars(builtins))


class Solution:
    """`nodes` are those that may be edited. A class's `__init__` comes last."""

    def __init__(self, exercise: Exercise) -> None:
        source = textwrap.dedent(inspect.getsource(exercise.reference))
        definition: Any = ast.parse(source).body[0]
        definition.decorator_list = []
        functions = [node for node in ast.walk(definition) if isinstance(node, ast.FunctionDef)]
        for function in functions:
            function.body = function.body[bool(ast.get_docstring(function)) :] or function.body
        self.source = ast.unparse(definition)  # one statement to a line
        self.tree: Any = ast.parse(self.source).body[0]
        self.parent: dict[Any, Any] = {
            child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)
        }
        parts = self.tree.body if isinstance(self.tree, ast.ClassDef) else [self.tree]
        self.functions = [each for each in parts if isinstance(each, ast.FunctionDef)]
        self.functions.sort(key=lambda function: function.name == "__init__")
        # Signatures stay as they are, so that every edited function can still be called.
        self.nodes: list[Any] = [
            node
            for function in self.functions
            for statement in function.body
            for node in ast.walk(statement)
            if isinstance(node, ast.expr | ast.stmt)
        ]
        given = f"{exercise.id}{inspect.signature(exercise.reference)}"
        with contextlib.suppress(ValueError):  # it has no docstring
            given = blank_source(exercise)
        self.given_words = set(re.findall(r"\w+", given)) - {"a", "self", "_"}
        self._given_functions = set(re.findall(r"def (\w+)", given)) | {exercise.id}

    def edited(self, changes: Mapping[Any, str]) -> str:
        def copied(node: Any) -> Any:
            if isinstance(node, list):
                return [copied(each) for each in node]
            if not isinstance(node, ast.AST):
                return node
            new = type(node)(**{name: copied(value) for name, value in vars(node).items()})
            if node not in changes:
                return new
            if isinstance(node, ast.stmt):
                return ast.Expr(ast.Name(changes[node].replace(IT, ast.unparse(new))))
            return ast.Name(f"({changes[node].replace(IT, code(new))})")

        return ast.unparse(copied(self.tree))

    # Where values come from

    def ancestors(self, node: ast.AST) -> Iterator[Any]:
        while node := self.parent.get(node):  # type: ignore[assignment]
            yield node

    def function_of(self, node: ast.AST) -> ast.FunctionDef:
        """The outermost function or method around a node."""
        return next(each for each in [node, *self.ancestors(node)] if each in self.functions)

    def assignment_of(self, name: ast.Name) -> ast.Assign | None:
        """The nearest statement above that assigns to this variable."""
        above = [
            node
            for node in ast.walk(self.function_of(name))
            if isinstance(node, ast.Assign) and node.lineno < name.lineno
            if name.id in assigned_names(node)
        ]
        return max(above, key=lambda node: node.lineno, default=None)

    def uses_of(self, assignment: ast.Assign, name: str) -> list[ast.Name]:
        """Where the value that `assignment` gives to `name` is read."""
        nodes: Iterator[Any] = ast.walk(self.function_of(assignment))
        found = [node for node in nodes if is_read(node) and node.id == name]
        found.sort(key=lambda node: (node.lineno, node.col_offset))
        return [node for node in found if self.assignment_of(node) is assignment]

    def computation(self, node: ast.AST, start: str) -> Iterator[Any]:
        """The nodes that compute `node`, followed back as far as the variable `start`."""
        each: Any
        for each in ast.walk(node):
            yield each
            if is_read(each) and each.id != start and (assignment := self.assignment_of(each)):
                yield from self.computation(assignment.value, start)

    # Words

    def action(self, call: ast.AST) -> str:
        """What a call does, such as "a softmax", or "`attend`" if the student knows that name."""
        name = called(call)
        if calls_a_part(call):
            if set(re.findall(r"[^\W\d]\w*", name)) <= self.given_words:
                return f"`{name}`"
            kinds = {"norm": "a normalisation", "drop": "dropout", "embed": "an embedding"}
            return next((text for key, text in kinds.items() if key in name), "a step")
        return WORDS.get(name.removeprefix("reduce_"), "a step")

    def variable(self, name: str, at: Any) -> str:
        """What the variable `name` holds at the node `at`."""
        function = self.function_of(at)
        arguments = [each.arg for each in function.args.args]
        if (
            name in arguments
            and function.name in self._given_functions
            and name in self.given_words
        ):
            return f"`{name}`"
        if name in self.given_words and name not in ("x", "y"):
            return f"the {name.replace('_', ' ')}" if len(name) > 2 else name
        stand_in = ast.copy_location(ast.Name(name), at)
        self.parent[stand_in] = self.parent[at]
        assignment = self.assignment_of(stand_in)
        if assignment and (action := self.action(assignment.value)) != "a step":
            return f"the output of {action}"
        return "an intermediate result"

    def place(self, node: ast.AST) -> str:
        """Where a node is, such as " in an exponent". It may be empty."""
        for outer in self.ancestors(node):
            operator = type(outer.op) if isinstance(outer, ast.BinOp) else None
            if operator in (ast.Pow, ast.Div) and node is outer.right:
                return " in an exponent" if operator is ast.Pow else " in a divisor"
            if isinstance(outer, ast.Subscript) and node is outer.slice:
                return " in an index"
            if isinstance(outer, ast.Compare):
                return " in a comparison"
            is_input = isinstance(outer, ast.Call) and node is not outer.func
            if (
                is_input
                and called(outer) not in ("len", "append")
                and (action := self.action(outer)) != "a step"
            ):
                return f" in the input of {action}"
            node = outer
        return ""

    def method(self, edit: Edit) -> str:
        """Such as " (in `step`)", if an edit is within one of a class's given methods."""
        names = {self.function_of(node).name for node in edit.changes}
        is_useful = len(self.functions) > 1 and len(names) == 1 and names <= self._given_functions
        return f" (in `{names.pop()}`)" if is_useful else ""


def assigned_names(assignment: ast.Assign) -> dict[str, ast.Name]:
    nodes = [node for target in assignment.targets for node in ast.walk(target)]
    return {n.id: n for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
