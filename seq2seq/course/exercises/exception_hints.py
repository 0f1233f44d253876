"""What an exception says about an answer: which line raised it, and what it means."""

import ast
import contextlib
import linecache
import re
import traceback
from typing import Any

from seq2seq.course.exercises.banned_calls import code_objects
from seq2seq.course.exercises.declaration import Answer, Exercise
from seq2seq.course.exercises.solutions import blank_source

ASSIGNMENT = (
    "Tensors cannot be assigned to, so `x[mask] = ...` does not work. Make a new tensor: "
    "`ops.where(mask, new, x)` chooses between two, and `ops.stack` joins a list of parts."
)
NO_VALUES = (
    "In a graph a tensor has no value yet, so NumPy and `if` cannot read it, and `x.shape[0]` is "
    "None. Use `ops` functions, and `ops.shape(x)[0]`."
)
TRANSPOSED = (
    "`.T` reverses all the axes of an array, and yours has more than two. To multiply matrices, "
    "take one step at a time, reshape to two axes first, or use `np.einsum`."
)
NO_GRADIENT = (
    "`tape.gradient` gives None if it finds no path from the input to the result. A tape follows "
    "only variables: do you `tape.watch` the tensor before you use it? Is all of the computation "
    "inside the `with` block, and without NumPy?"
)
# Keras functions that test their size in Python, and what to use in their place.
NEED_A_NUMBER = {
    "tri": "Compare two ranges from `ops.arange`, or take `ops.tril` of ones.",
    "linspace": "Scale the result of `ops.arange`.",
}
# Errors whose messages confuse someone who is used to NumPy or PyTorch.
EXPLANATIONS = {
    r"Tensor'? object has no attribute '(?!values|mask|logits)": (
        "A tensor lacks most methods of a NumPy array. Call a function instead: `ops.sum(x)`, "
        "`ops.reshape(x, shape)`, `ops.transpose(x)`, `ops.cast(x, dtype)`."
    ),
    r"was expected to be a \w+ tensor but is a|must have the same dtype": (
        "TensorFlow does not mix types by itself. Convert one side with `ops.cast`."
    ),
    r"Incompatible shapes|could not be broadcast|must be broadcastable": (
        "Broadcasting matches axes from the right. Write down both shapes. Does one need an extra "
        "axis of size 1? `x[:, None]` adds one."
    ),
    r"mismatch in its core dimension|not aligned|Matrix size-incompatible|ndims must be >= 2": (
        "A matrix product needs the last axis of its left side to match the second-to-last axis "
        "of its right side. Write down both shapes."
    ),
}
SHAPE_ERROR = r"(?i)shape|dimension|size|axis|axes|rank"


def failure(error: BaseException, exercise: Exercise, answer: Answer) -> dict[str, Any]:
    """The observation of a probe that raised `error`."""
    frame = _student_frame(error, answer)
    # TensorFlow raises this error too, when NumPy meets a tensor in a graph.
    raised_in = traceback.extract_tb(error.__traceback__)[-1].filename
    if isinstance(error, NotImplementedError) and frame and frame.filename == raised_in:
        if not _has_code_beside(frame, exercise):
            return {"missing": True}
        return {
            "refused": f"`raise NotImplementedError` is still there, at line {frame.lineno}. It "
            "stops the function, and code below it never runs. Delete that line."
        }
    message = _brief(error)
    details = {"type": type(error).__name__, "message": message}
    traps = [text for pattern, text in EXPLANATIONS.items() if re.search(pattern, message)]
    shapes = _shapes_on_the_line(error, frame) if re.search(SHAPE_ERROR, message) else {}
    if frame and any(len(shapes.get(name, [])) > 2 for name in _transposed(frame.line or "")):
        traps = [TRANSPOSED]
    if shapes:
        listed = ", ".join(f"`{name}` is {shape}" for name, shape in shapes.items())
        details["shapes"] = f"\nOn that line, {listed}."
    if _assigns_to_a_tensor(error):
        traps = [ASSIGNMENT]
    if trap := _symbolic_size(error, frame):
        traps = [trap]
    return {
        "error": details | {"where": student_line(error, answer)},
        "trap": traps[0] if traps else None,
    }


def lost_gradient(observation: dict[str, Any], answer: Answer) -> str | None:
    """If an answer that asks for a gradient returns None, or fails on a None."""
    seen = f"{observation.get('returned')} {observation.get('error', {}).get('message')}"
    asks = any("gradient" in code.co_names for code in code_objects(answer))
    return NO_GRADIENT if asks and re.search(r"NoneType|\(None|None\)|None values", seen) else None


def _transposed(line: str) -> list[str]:
    return re.findall(r"(\w+)\.T\b", line)


def _shapes_on_the_line(
    error: BaseException, place: traceback.FrameSummary | None
) -> dict[str, list[int]]:
    """The shape of each array that the student's failing line names."""
    if place is None or not place.line:
        return {}
    variables: dict[str, Any] = {}
    for frame, line in traceback.walk_tb(error.__traceback__):
        if (frame.f_code.co_filename, line) == (place.filename, place.lineno):
            variables |= frame.f_locals
    read = re.sub(r"^[\w, ()]+ = ", "", place.line)
    found = {
        name: variables[name] for name in re.findall(r"(?<![\w.])\w+", read) if name in variables
    }
    return {name: list(value.shape) for name, value in found.items() if _is_array(value)}


def _is_array(value: Any) -> bool:
    return type(value).__name__ in ("ndarray", "EagerTensor") and value.ndim > 0


def why_not_traced(error: BaseException, answer: Answer) -> str:
    """Explain an error that was raised only in a graph."""
    cause = _symbolic_size(error, _student_frame(error, answer)) or NO_VALUES
    if where := student_line(error, answer):
        return f"{cause}\nTracing stopped at {where}"
    return f"{cause}\nTracing said: {_brief(error)}"


def _symbolic_size(error: BaseException, frame: traceback.FrameSummary | None) -> str | None:
    if frame is None or "symbolic `tf.Tensor` as a Python `bool`" not in str(error):
        return None
    for name, instead in NEED_A_NUMBER.items():
        if f"ops.{name}(" in (frame.line or ""):
            return (
                f"`ops.{name}` fails on a symbolic size: one that is a tensor with no value yet, "
                f"as a length is in a graph. {instead}"
            )
    return None


def student_line(error: BaseException, answer: Answer) -> str | None:
    """The number and the text of the student's line at which `error` was raised."""
    if (frame := _student_frame(error, answer)) is None:
        return None
    return f"line {frame.lineno}, in {frame.name}" + (f":\n    {frame.line}" if frame.line else "")


def _student_frame(error: BaseException, answer: Answer) -> traceback.FrameSummary | None:
    """The deepest frame in the answer or in a helper from the same notebook or file."""
    own = code_objects(answer)
    namespace, found = None, None
    for frame, line in traceback.walk_tb(error.__traceback__):
        if namespace is None and frame.f_code in own:
            namespace = frame.f_globals
        if frame.f_globals is namespace:
            found = traceback.FrameSummary(frame.f_code.co_filename, line, frame.f_code.co_name)
    return found


def _assigns_to_a_tensor(error: BaseException) -> bool:
    """Judged from the source line, because the error's message depends on the kind of index."""
    if not isinstance(error, TypeError):
        return False
    for frame, number in traceback.walk_tb(error.__traceback__):
        line = linecache.getline(frame.f_code.co_filename, number)
        for name in re.findall(r"(\w+)\[.*?\] *[-+*/]?=(?!=)", line):
            if type(frame.f_locals.get(name)).__name__.endswith(("Tensor", "Variable")):
                return True
    return False


def _has_code_beside(stub: traceback.FrameSummary, exercise: Exercise) -> bool:
    """Whether the student wrote anything next to the stub's `raise`.

    This reads the source, because Python does not compile the code after a `raise`.
    """
    try:
        cell = ast.parse("".join(linecache.getlines(stub.filename)))
    except SyntaxError:
        return False
    given = None
    with contextlib.suppress(ValueError, OSError):  # a handed-out exercise keeps no blank form
        given = {ast.dump(node) for node in ast.walk(ast.parse(blank_source(exercise)))}
    for node in ast.walk(cell):
        block = node.body if isinstance(node, ast.FunctionDef) else []
        if any(isinstance(each, ast.Raise) and each.lineno == stub.lineno for each in block):
            return any(
                each.lineno > (stub.lineno or 0) if given is None else ast.dump(each) not in given
                for each in block
                if not isinstance(each, ast.Raise | ast.Pass)
                and not (isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant))
            )
    return False


def _brief(error: BaseException) -> str:
    """An error's message without colours, TensorFlow's node names, or its NumPy advice."""
    text = re.sub(r"\x1b\[[0-9;]*m|\{\{[^}]*\}\}\s*|\s*\[Op:\w+\].*", "", str(error))
    return re.split("Arguments received by|If you are looking for numpy", text)[0].strip()[:400]
