"""The classic mistakes in a neural network, made in any solution that has the part concerned."""

import ast
import itertools
import re
from collections.abc import Iterator
from typing import Any

from seq2seq.course.exercises.generated.solution import (
    IT,
    Edit,
    Solution,
    assigned_names,
    called,
    calls_a_part,
    code,
    is_read,
    with_fields,
)

MARKERS = {"PAD": "padding", "BOS": "the start marker", "EOS": "the end marker"}
# Variables of one shape, which are easily taken for each other.
SIMILAR = [{"keys", "values"}, {"decoder_input", "labels", "target"}, {"h", "c"}]


def residuals(solution: Solution, node: Any) -> Iterator[Edit]:
    """In `x + sublayer(norm(x))`."""
    if not (isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add) and is_read(node.left)):
        return
    x, branch = ast.unparse(node.left), node.right
    steps = list(solution.computation(branch, x))
    if not any(map(calls_a_part, steps)) or x not in [each.id for each in steps if is_read(each)]:
        return
    yield Edit("a residual connection is missing", {node.left: "0"})
    for norm in [each for each in steps if _is_norm(each) and ast.unparse(each.args[0]) == x][:1]:
        function = ast.unparse(norm.func)
        fault = "a residual connection adds the normalised input, and not the input itself"
        yield Edit(fault, {node.left: code(norm)})
        fault = "a norm comes after the residual sum (post-norm), and not before the sublayer"
        yield Edit(fault, {norm: x, node: f"{function}({IT})"})
        fault = "a norm is applied to a sublayer's output, and not to its input"
        yield Edit(fault, {norm: x, branch: f"{function}({IT})"})
    if isinstance(branch, ast.Call) and "drop" in called(branch) and branch.args:
        whole = ast.Name(f"{x} + {code(branch.args[0])}")
        fault = "dropout is applied to the residual sum, and not only to the sublayer's output"
        yield Edit(fault, {node: with_fields(branch, args=[whole, *branch.args[1:]])})


def residual_layers(solution: Solution, node: Any) -> Iterator[Edit]:
    """In `x + y if layer >= 3 else y`."""
    if not (isinstance(node, ast.IfExp) and isinstance(node.test, ast.Compare)):
        return
    branches = sorted((node.body, node.orelse), key=lambda branch: len(code(branch)))
    if isinstance(branches[1], ast.BinOp) and code(branches[0]) == code(branches[1].right):
        layer, first = code(node.test.left), code(node.test.comparators[0])
        fault = "a layer that needs a residual connection has none, or the reverse"
        for shift in (-1, 1, 2):
            yield Edit(fault, {node.test.left: f"{layer} - {shift}"})
        yield Edit(fault, {node.test: f"{layer} == {first}"})


def reversals(solution: Solution, node: Any) -> Iterator[Edit]:
    """In `reverse(layer(reverse(x)))`."""
    if "reverse" not in called(node) or not node.args:
        return
    for inner in solution.computation(node.args[0], ""):
        if "reverse" in called(inner) and inner.args:
            yield Edit("a backward layer's input is not reversed", {inner: code(inner.args[0])})
            fault = "a backward layer's outputs are not turned back into the sentence's order"
            yield Edit(fault, {node: code(node.args[0])})


def biases(solution: Solution, node: Any) -> Iterator[Edit]:
    """A weight that is added at the end of several steps, and belongs only there."""
    is_sum = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add)
    if is_sum and isinstance(node.right, ast.Attribute):
        steps = [each for each in solution.computation(node.left, "") if is_read(each)]
        for earlier in dict.fromkeys(filter(None, map(solution.assignment_of, steps))):
            early = {earlier.value: f"{IT} + {code(node.right)}"}
            yield Edit("a bias is added twice, once of them too early", early)
            yield Edit("a bias is added too early", early | {node.right: "0"})


def norms(solution: Solution, node: Any) -> Iterator[Edit]:
    if not _is_norm(node):
        return
    raw = code(node.args[0])
    yield Edit("a normalisation is missing", {node: raw})
    function = solution.function_of(node)
    every_norm: list[Any] = [each for each in ast.walk(function) if _is_norm(each)]
    above = [each for each in every_norm if each.lineno < node.lineno]
    for earlier in above:
        fault = "a sublayer reads the normalised input of an earlier sublayer, and not its own"
        yield Edit(fault, {earlier: f"_earlier := {IT}", node: "_earlier"})
    assignment = solution.parent[node]
    if isinstance(assignment, ast.Assign):
        uses = solution.uses_of(assignment, ast.unparse(assignment.targets[0]))
        fault = (
            "only part of a sublayer reads the normalised input, and another part, such as the "
            "keys and values, reads the raw input"
        )
        for count in reversed(range(1, min(len(uses), 4))):
            for some in itertools.combinations(uses, count):
                yield Edit(fault, dict.fromkeys(some, raw))


def _is_norm(node: Any) -> bool:
    return calls_a_part(node) and "norm" in called(node) and bool(node.args)


def masks(solution: Solution, node: Any) -> Iterator[Edit]:
    if called(node) == "where" and len(node.args) == 3:
        mask, kept, hidden = node.args
        yield Edit("a mask is not applied", {node: code(kept)})
        yield Edit("a mask is inverted", {node: with_fields(node, args=[mask, hidden, kept])})
        if re.search(r"^-.*(inf|0000)", ast.unparse(hidden)):
            yield Edit("masked scores are set to 0, and so still get weight", {hidden: "0.0"})
            if "softmax" in called(softmax := solution.parent[node]):
                after = with_fields(node, args=[mask, ast.Name(IT), ast.Constant(0.0)])
                yield Edit("the mask comes after the softmax", {node: code(kept), softmax: after})
            twice = f"{ast.unparse(node.func).removesuffix('where')}softmax({IT})"
            yield Edit("the softmax is applied twice", {kept: twice})
    elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitAnd):
        yield Edit("one of two masks hides nothing", {node.left: f"{IT} | True"})
        yield Edit("one of two masks hides nothing", {node.right: f"{IT} | True"})


def states(solution: Solution, node: Any) -> Iterator[Edit]:
    """A value that should move on from one step or sublayer to the next, and does not."""
    if not isinstance(node, ast.Assign):
        return
    read = {each.id for each in ast.walk(node.value) if isinstance(each, ast.Name)}
    for name, target in assigned_names(node).items():
        what, uses = solution.variable(name, target), solution.uses_of(node, name)
        if name in read:
            yield Edit(f"the update of {what} is not carried on to the next step", {target: "_"})
            for use in uses:
                fault = f"the old value of {what} is used after its update{solution.place(use)}"
                yield Edit(fault, {node: f"_old = {name}; {IT}", use: "_old"})


def lost_states(solution: Solution, node: Any) -> Iterator[Edit]:
    """In a statement that unpacks a state."""
    if isinstance(node, ast.Assign) and re.fullmatch(
        r"[(\w, ]*(state|carried)[\w, )]*", code(node.value)
    ):
        for name in assigned_names(node):
            for use in solution.uses_of(node, name)[:1]:
                yield Edit(
                    "part of the state starts again from zero at each step", {use: f"0 * {IT}"}
                )


def first_states(solution: Solution, node: Any) -> Iterator[Edit]:
    if called(node) == "zeros_like" and node.args:
        fault = "something that should start at zero starts as a copy of another value"
        yield Edit(fault, {node: code(node.args[0])})


def training(solution: Solution, node: Any) -> Iterator[Edit]:
    if not calls_a_part(node):
        return
    told = {ast.unparse(each.func) for each in solution.nodes if "training=" in _keywords(each)}
    if ast.unparse(node.func) in told:
        others = [each for each in node.keywords if each.arg != "training"]
        for flag, fault in [(True, "on outside training"), (False, "off in training")]:
            keywords = [*others, ast.keyword("training", ast.Constant(flag))]
            yield Edit(f"dropout is {fault}", {node: with_fields(node, keywords=keywords)})


def _keywords(node: ast.AST) -> list[str]:
    return [f"{each.arg}=" for each in node.keywords] if isinstance(node, ast.Call) else []


def scales(solution: Solution, node: Any) -> Iterator[Edit]:
    if not isinstance(node, ast.BinOp):
        return
    left, right = node.left, node.right
    if isinstance(node.op, ast.Mult | ast.Div) and re.search(r"sqrt|\*\* -?0.5", code(right)):
        yield Edit("the scaling by a square root is missing", {right: "1"})
        yield Edit("a scale lacks its square root", {right: f"{IT} ** 2"})
        yield Edit(
            "a scale multiplies where it should divide, or the reverse", {right: f"1 / {IT}"}
        )
    if isinstance(node.op, ast.Pow) and not isinstance(right, ast.Constant):
        for factor, fault in [
            (0.5, "half its size"),
            (2, "twice its size"),
            (-1, "the wrong sign"),
        ]:
            yield Edit(f"an exponent has {fault}", {right: f"{factor} * {IT}"})
    if isinstance(node.op, ast.Div) and "sum" in called(left) and "sum" in called(right):
        counted = code(right.args[0] if right.args else right.func.value)  # type: ignore[attr-defined]
        fault = "a mean divides by the number of sentences, and not of real tokens"
        yield Edit(fault, {right: f"ops.sum(0 * {counted}[:, 0] + 1)"})
        fault = "a mean divides by the number of all positions, padding included"
        yield Edit(fault, {right: f"ops.sum(0 * {counted} + 1)"})


def parts(solution: Solution, node: Any) -> Iterator[Edit]:
    """One layer, or one entry of a state, in the place of a similar one."""
    if calls_a_part(node):
        others = {ast.unparse(each.func): each for each in solution.nodes if calls_a_part(each)}
        for function, other in others.items():
            if _words(function) & _words(ast.unparse(node.func)) and len(other.args) == len(
                node.args
            ):
                new, old = solution.action(other), solution.action(node)
                swap = f"{new} in place of {old}" if new != old else "one layer in place of another"
                yield Edit(f"you use {swap}", {node.func: function})
    elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
        for index in getattr(node.slice, "elts", [node.slice]):
            if ast.unparse(index) in ("0", "-1"):
                first = ast.unparse(index) == "0"
                swap = (
                    "the last in place of the first" if first else "the first in place of the last"
                )
                yield Edit(f"an index takes {swap}", {index: "-1" if first else "0"})
    elif is_read(node) and node.id in MARKERS:
        for name, meaning in MARKERS.items():
            yield Edit(f"you use {meaning} in place of {MARKERS[node.id]}", {node: name})


def inputs(solution: Solution, node: Any) -> Iterator[Edit]:
    if called(node) == "arange" and len(node.args) == 1:
        yield Edit("positions are counted from 1, and not from 0", {node: f"{IT} + 1"})
    if isinstance(node, ast.Assign) and called(node.value) == "scan":
        for first, second in itertools.combinations(list(assigned_names(node).values())[:2], 2):
            fault = "two parts of the state, such as h and c, are taken for each other"
            yield Edit(fault, {first: second.id, second: first.id})
    if not is_read(node):
        return
    known = set(re.findall(r"\w+", ast.unparse(solution.function_of(node))))
    for similar in (each for each in SIMILAR if node.id in each):
        for name in sorted(similar & known - {node.id}):
            new, old = solution.variable(name, node), solution.variable(node.id, node)
            yield Edit(f"you use {new} in place of {old}{solution.place(node)}", {node: name})


def stacks(solution: Solution, node: Any) -> Iterator[Edit]:
    """In a loop over layers."""
    if isinstance(node, ast.For) and isinstance(node.target, ast.Name) and not called(node.iter):
        each: Any
        for each in ast.walk(node):
            if is_read(each) and each.id == node.target.id:
                fault = "every iteration of a loop uses the first layer or item, and not its own"
                yield Edit(fault, {each: f"next(iter({code(node.iter)}))"})


def _words(function: str) -> set[str]:
    return set(re.findall("[a-z]+", function.replace("norms", "norm"))) - {"self", "model"}


def outputs(solution: Solution, node: Any) -> Iterator[Edit]:
    if isinstance(node, ast.Return) and node.value and "logits" in code(node.value):
        result = node.value.elts[0] if isinstance(node.value, ast.Tuple) else node.value
        yield Edit("a softmax turns the logits into probabilities", {result: f"ops.softmax({IT})"})
    elif isinstance(node, ast.Return) and isinstance(node.value, ast.BinOp):
        if "x" in [each.arg for each in solution.function_of(node).args.args]:
            fault = "the input is added to the result, as if by a residual connection"
            yield Edit(fault, {node.value: f"x + {IT}"})
    elif is_read(node) and node.id == "decoder_input":
        shifted = f"ops.pad({IT}[:, :-1], [(0, 0), (1, 0)], constant_values=2)"
        yield Edit(
            "the decoder's input, which is already shifted, is shifted again", {node: shifted}
        )


KINDS = [
    residuals,
    residual_layers,
    reversals,
    norms,
    lost_states,
    masks,
    scales,
    outputs,
    biases,
    first_states,
    inputs,
    stacks,
    parts,
    states,
    training,
]
