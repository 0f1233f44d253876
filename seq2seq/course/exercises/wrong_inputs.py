"""Find the first part to which a wrong answer gives something else than the solution does.

This needs no list of mistakes: an old state, a mask from the other side and a skipped layer all
show here. Right answers may use their parts differently too. So a difference counts only if it
changes the part's result, and if the exercise's alternatives agree with the solution about it.
"""

import functools
import itertools
from typing import Any, NamedTuple

from seq2seq.course.exercises.declaration import Answer, Exercise
from seq2seq.course.exercises.diagnosis import Diagnosis
from seq2seq.course.exercises.part_calls import MAX_CALLS, Call, Leaves, record_calls
from seq2seq.course.exercises.symptoms import relation
from seq2seq.course.exercises.values import difference

TOLERANCE = 1e-3


class Origin(NamedTuple):
    """Where a value came from: one of the answer's own arguments, or the call of a part."""

    text: str
    argument: str | None = None
    call: Call | None = None

    @property
    def wanted(self) -> str:
        """For the solution's value. How the solution arranges a state is its own matter."""
        return f"come from `{self.argument}`" if self.argument else f"be {self.text}"


def diagnose_inputs(exercise: Exercise, answer: Answer, seed: int) -> Diagnosis | None:
    """This runs the answer again, so only a notebook's check uses it, and the grader does not."""
    if exercise.repair:  # a repair need not resemble the solution
        return None
    solution = _right_calls(exercise, exercise.reference, seed)
    calls = record_calls(exercise, answer, seed)
    for number, (theirs, ours) in enumerate(zip(calls, solution, strict=False)):
        if theirs.name != ours.name or ours.result is None:
            break
        if theirs.result is not None and _same(theirs.result, ours.result):
            continue
        runs = _other_runs(exercise, seed) if ours.parts else []
        if found := first_fault(theirs, ours, [run[number] for run in runs if number < len(run)]):
            in_method = f"In `{ours.name}`, y{found.text[1:]}"
            return found._replace(text=in_method) if ours.name else found
    return None


_right_calls = functools.lru_cache(maxsize=8)(record_calls)


@functools.lru_cache(maxsize=8)
def _other_runs(exercise: Exercise, seed: int) -> list[list[Call]]:
    """A second run of the solution shows which values are random, as new weights are."""
    right = [exercise.reference, *exercise.alternatives]
    return [record_calls(exercise, answer, seed) for answer in right]


def first_fault(theirs: Call, ours: Call, others: list[Call]) -> Diagnosis | None:
    """Compare one call of the answer with the solution's, and with other right answers'."""
    for index, expected in enumerate(ours.parts):
        if expected.name not in theirs.available:  # it keeps this layer under another name
            continue
        got = _counterpart(index, ours, theirs)
        if got is None:
            if theirs.result is None or len(theirs.parts) == MAX_CALLS:
                return None  # it never came so far
            count, right = (len(_like(expected, call)) for call in (theirs, ours))
            if all(len(_like(expected, other)) == right for other in others):
                return Diagnosis(_too_few(expected.name, count, right), "part")
        elif got.result is None or not _same(got.result, expected.result or {}):
            for place in _unequal(got.arguments, expected.arguments):
                agreeing = [_counterpart(index, ours, other) for other in others]
                if _is_settled(place, got, expected, agreeing):
                    return _wrong_argument(place, got, expected, theirs, ours)
    return _returned_unchanged(theirs, ours)


def _equal(first: Any, second: Any) -> bool:
    return first == second or not difference(first, second, TOLERANCE)


def _unequal(theirs: Leaves, ours: Leaves) -> list[str]:
    return [place for place in ours if place in theirs and not _equal(theirs[place], ours[place])]


def _same(theirs: Leaves, ours: Leaves) -> bool:
    return bool(ours) and theirs.keys() == ours.keys() and not _unequal(theirs, ours)


def _like(part: Call, within: Call) -> list[Call]:
    return [call for call in within.parts if call.name == part.name]


def _counterpart(index: int, ours: Call, theirs: Call) -> Call | None:
    """The call in `theirs` that does the job of `ours.parts[index]`. The order may differ.

    Calls with equal arguments are paired first, and the others in their order.
    """
    expected = ours.parts[index]
    right, calls = _like(expected, ours), _like(expected, theirs)
    unpaired, spare = [], list(calls)
    for each in right:
        # With as many calls as the solution, each has one job. With fewer or more, some repeat.
        candidates = spare if len(calls) == len(right) else calls
        equal = (call for call in candidates if not _unequal(call.arguments, each.arguments))
        paired = list(itertools.islice(equal, 1 if candidates is spare else None))
        if paired and each is expected:
            return paired[0]
        unpaired += [] if paired else [each]
        spare = [call for call in spare if call not in paired]
    position = unpaired.index(expected)
    return spare[position] if position < len(spare) else None


def _shape(value: Any) -> Any:
    return value["shape"] if isinstance(value, dict) else None


def _is_settled(place: str, got: Call, expected: Call, others: list[Call | None]) -> bool:
    """Whether every right answer gives this value, or at least the shape that `got` lacks."""
    right = expected.arguments[place]
    values = [call.arguments[place] for call in others if call and place in call.arguments]
    if len(values) < len(others):
        return False
    if _shape(got.arguments[place]) != _shape(right):
        return all(_shape(value) == _shape(right) for value in values)
    return all(_equal(value, right) for value in values)


def _too_few(name: str, count: int, right: int) -> str:
    if count == 0:
        return f"You never call `{name}`. Is the call missing, or does a condition skip it?"
    times = "once" if count == 1 else f"{count} times"
    question = "Is a call missing, or does a loop end too soon?"
    return f"You call `{name}` {times}, and it is needed {right} times. {question}"


def _is_distinctive(value: Any) -> bool:
    """Many unrelated values are empty, constant, or one number."""
    items = value["data"] if isinstance(value, dict) else value
    return isinstance(items, list) and any(item != items[0] for item in items)


def _origin(value: Any, part: Call, within: Call) -> Origin | None:
    if not _is_distinctive(value):
        return None
    for place, argument in within.arguments.items():
        if argument == value:
            return Origin(f"your own argument `{place}`", place.partition("[")[0])
    earlier = within.parts[: within.parts.index(part)]
    for index, call in enumerate(earlier):
        for place, result in (call.result or {}).items():
            if result == value:
                is_old = any(later.name == call.name for later in earlier[index + 1 :])
                item = f"item {place} of " if place else ""
                text = f"{item}{'an earlier' if is_old else 'the'} output of `{call.name}`"
                return Origin(text, call=call)
    return None


def _wrong_argument(place: str, got: Call, expected: Call, theirs: Call, ours: Call) -> Diagnosis:
    value, right = got.arguments[place], expected.arguments[place]
    origin, right_origin = _origin(value, got, theirs), _origin(right, expected, ours)
    opening = f"You give `{expected.name}` a wrong {_argument(place, expected)}."
    if origin is None:
        is_first = _like(expected, ours)[0] is expected
        return _describe(opening, value, right, right_origin, is_first)

    if origin.argument and _was_returned_wrong(origin.argument, theirs, ours):
        why = f"You take it from `{origin.argument}`. What did your previous call put there?"
    elif right_origin is None:
        why = f"It is {origin.text}, unchanged. Should it be?"
    elif origin.argument and origin.argument == right_origin.argument:
        why = f"It is {origin.text}. Is that the right item?"
    elif origin.call and right_origin.call and origin.text == right_origin.text:
        for earlier in _unequal(origin.call.arguments, right_origin.call.arguments):
            return _wrong_argument(earlier, origin.call, right_origin.call, theirs, ours)
        return Diagnosis(f"{opening} It is {origin.text}, which is wrong already.", "symptom")
    else:
        why = f"It is {origin.text}, and should {right_origin.wanted}."
    return Diagnosis(f"{opening} {why}", "part")


def _argument(place: str, call: Call) -> str:
    if len(call.arguments) == 1:
        return "input"
    number = next(
        n for n, name in enumerate(call.parameters, 1) if f"{place}[".startswith(f"{name}[")
    )
    return f"`{place}` (argument {number})"


def _describe(
    opening: str, value: Any, right: Any, right_origin: Origin | None, is_first: bool
) -> Diagnosis:
    """For a value that the answer computed itself. Later in a loop, it may be only an effect."""
    is_float = isinstance(right, dict) and right["kind"] == "floats" and bool(right["shape"])
    setting = {"axes": {"last": right["shape"][-1]}} if is_float else {}
    exact = relation(value, right, TOLERANCE, setting)
    sentences = [opening, f"It should {right_origin.wanted}." if right_origin else "", exact or ""]
    text = " ".join(filter(None, sentences))
    is_readable = _shape(value) != _shape(right) or (is_first and not is_float)
    if is_readable:
        text += f"\nThat argument: {difference(value, right, TOLERANCE)}"
    elif not is_first:
        text += " Your earlier calls of it are right."
    return Diagnosis(text, "part" if exact or right_origin or is_readable else "symptom")


def _was_returned_wrong(argument: str, theirs: Call, ours: Call) -> bool:
    """An argument differs from the solution's only if it is an earlier result, such as a state."""

    def leaves(call: Call) -> list[Any]:
        return [v for place, v in call.arguments.items() if place.partition("[")[0] == argument]

    given = leaves(theirs)
    return any(
        _is_distinctive(value) and not any(_equal(each, value) for each in given)
        for value in leaves(ours)
    )


def _returned_unchanged(theirs: Call, ours: Call) -> Diagnosis | None:
    if not theirs.result or not ours.result or theirs.result.keys() != ours.result.keys():
        return None
    for place, argument in theirs.arguments.items():
        is_returned = _is_distinctive(argument) and argument in theirs.result.values()
        if is_returned and not any(_equal(argument, each) for each in ours.result.values()):
            text = f"You return your argument `{place}` unchanged. Is there a new one?"
            return Diagnosis(text, "part")
    return None
