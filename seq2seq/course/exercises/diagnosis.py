"""Say what is wrong with an answer whose values differ. The most certain cause is tried first."""

import functools
import math
import re
import time
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from seq2seq.course.exercises.declaration import Exercise, Mistake
from seq2seq.course.exercises.findings import IN_A_GRAPH
from seq2seq.course.exercises.generated.mistakes import GeneratedMistake, generate_mistakes
from seq2seq.course.exercises.observe import Observation, observe, without_warnings
from seq2seq.course.exercises.symptoms import Setting, symptom
from seq2seq.course.exercises.values import as_array, difference, is_boolean, plain

# How the cause of a wrong answer was found:
#   mistake    it behaves like a mistake that the exercise's author wrote
#   possible   it fails as such a mistake does, but other mistakes could fail in that way too
#   generated  it behaves like the solution with one small edit (`generated/`)
#   part       it gives one of its parts a wrong input (`wrong_inputs.py`)
#   fault      the cause is clear without a comparison, such as an exception or a wrong shape
#   symptom    its values show a pattern (`symptoms.py`)
Basis = Literal["mistake", "possible", "generated", "part", "fault", "symptom"]

GENERATED_SECONDS = 5  # of processor time, for all the generated mistakes of one exercise and seed


class Diagnosis(NamedTuple):
    text: str = ""
    basis: Basis | None = None
    mistake: str | None = None

    @classmethod
    def of(cls, mistake: Mistake, *, is_certain: bool = True) -> "Diagnosis":
        if is_certain:
            return cls(mistake.hint, "mistake", mistake.name)
        return cls(f"One possible cause: {mistake.hint}", "possible", mistake.name)


def differences(exercise: Exercise, got: Observation, expected: Observation) -> dict[str, str]:
    """For each value that differs, a phrase that says how."""
    found = {}
    for name, value in expected["values"].items():
        axes = expected.get("settings", {}).get(name, {}).get("names")
        theirs = got.get("values", {}).get(name, "nothing")
        if phrase := difference(theirs, value, exercise.tolerance, axes):
            found[name] = phrase
    return found


def first_difference(exercise: Exercise, got: Observation, expected: Observation) -> str | None:
    """The first value that differs, in a sentence."""
    for name, phrase in differences(exercise, got, expected).items():
        theirs, ours = got["values"].get(name), expected["values"][name]
        if is_boolean(theirs) and is_boolean(ours):
            should = "true of your answer, and is not" if ours["data"][0] else "false, and is true"
            return f"This should be {should}: {name}. {theirs.get('note', '')}".strip()
        return f"{name[:1].upper()}{name[1:]}: {phrase}"
    return None


def changed_argument(observed: Observation, solution: Observation) -> str | None:
    """What to tell an answer that overwrites its caller's data."""
    allowed = solution.get("changed", [])
    for name in (each for each in observed.get("changed", []) if each not in allowed):
        return (
            f"Your function changes its argument `{name}`, which the caller still needs. Do you "
            "assign into it, sort it, or use an operator such as /= on it? Work on a copy."
        )
    return None


def diagnose_values(exercise: Exercise, observed: Observation, key: dict[str, Any]) -> Diagnosis:
    wrong = list(differences(exercise, observed, key["reference"]))
    if IN_A_GRAPH in wrong[1:] and IN_A_GRAPH in observed["values"]:  # one fault at a time
        observed = observed | {"values": observed["values"] | {IN_A_GRAPH: plain(True)}}
    alike = []  # the known mistakes that give the first wrong value, and differ later
    for mistake in exercise.mistakes:
        theirs = key["mistakes"].get(mistake.name, {})
        if "values" in theirs and not _are_opposite(observed, theirs, wrong[0]):
            unlike = differences(exercise, observed, theirs)
            if not unlike:
                is_certain = exercise.repair or not _only_booleans(observed, wrong)
                return Diagnosis.of(mistake, is_certain=is_certain)
            if wrong[0] in theirs["values"] and _agree_until(wrong[0], unlike, observed["values"]):
                alike.append(mistake)
    if observed.get("trap"):
        return Diagnosis(observed["trap"], "fault")
    if changed := changed_argument(observed, key["reference"]):
        return Diagnosis(changed, "fault")
    for mistake in alike:
        if _behaves_like(exercise, observed, key["mistakes"][mistake.name], wrong[0]):
            return Diagnosis.of(mistake)
    if "seed" in key and (match := _same_generated_mistake(exercise, observed, key["seed"], wrong)):
        text = f"Your result is what comes out when {match.fault}."
        return Diagnosis(text, "generated")
    if len(alike) == 1:
        return Diagnosis.of(alike[0], is_certain=False)
    return _describe_values(exercise, observed, key["reference"], wrong)


def diagnose_error(exercise: Exercise, observed: Observation, key: dict[str, Any]) -> Diagnosis:
    def signature(observation: Observation) -> tuple[Any, ...]:
        error = observation.get("error", {})
        return error.get("type"), error.get("message"), observation.get("returned")

    for mistake in exercise.mistakes:
        if signature(key["mistakes"].get(mistake.name, {})) == signature(observed):
            return Diagnosis.of(mistake)
    located = observed["error"]["where"] or observed.get("returned") != key["reference"]["returned"]
    return Diagnosis(observed.get("trap") or "", "fault" if located else None)


def gradient_fault(observed: Observation, solution: Observation) -> str | None:
    """Why a model could not learn through an answer whose values are right."""
    if "gradients" not in observed or "gradients" not in solution:
        return None
    theirs, ours = observed["gradients"], solution["gradients"]
    # A correct random function may draw another mask, and then its gradients differ too.
    comparable = not difference(theirs["results"], ours["results"], 0.01)
    cut = "Is there a `stop_gradient`, or a step that has no gradient, on the way to the result?"
    for name, value in ours["for"].items():
        got, expected = as_array(theirs["for"][name]), as_array(value)
        if not np.isfinite(got).all():
            cause = "Is there an infinity or a 0 / 0 in the branch that `where` does not choose?"
            return f"Your values are right, but the gradient for `{name}` is not finite. {cause}"
        if expected.any() and not got.any():
            return (
                f"Your values are right, but no gradient reaches `{name}`, so nothing before it "
                f"could learn. {cut}"
            )
        if comparable and np.abs(got - expected).max() > 0.01 * np.abs(expected).max() + 1e-5:
            return f"Your values are right, but part of the gradient for `{name}` is lost. {cut}"
    return None


def _are_opposite(observed: Observation, mistake: Observation, name: str) -> bool:
    """Whether a number is too large in one, and too small in the other."""
    values = [each["values"].get(name) for each in (observed, mistake)]
    return {value.get("is_too_large") for value in values if is_boolean(value)} == {True, False}


def _only_booleans(observed: Observation, wrong: list[str]) -> bool:
    """A probe may stop at a false statement, and then the later values are absent."""
    values = observed["values"]
    return all(is_boolean(values[name]) for name in wrong if name in values)


def _agree_until(name: str, unlike: dict[str, str], values: dict[str, Any]) -> bool:
    """Whether two wrong answers probably have the same cause, although they differ in `unlike`.

    At `name`, they must give the same numbers, or the same NaN after being right on earlier inputs.
    """
    if name in unlike or name not in values:
        return False
    earlier = list(values)[: list(values).index(name)]
    same_so_far = not unlike.keys() & earlier and any(_is_evidence(values[n]) for n in earlier)
    return _is_evidence(values[name]) or (same_so_far and not is_boolean(values[name]))


def _is_evidence(value: Any) -> bool:
    """Whether agreeing on this value is evidence: many errors share a False, a 0 or a NaN."""
    if not isinstance(value, dict) or value["kind"] != "floats":
        return isinstance(value, list) and len(value) > 2
    return any(math.isfinite(number) and number % 1 for number in value["data"] or [])


def _behaves_like(
    exercise: Exercise, observed: Observation, mistake: Observation, first_wrong: str
) -> bool:
    """All values agree, or all that are proof do. Another may be random, as dropout is."""
    unlike, values = differences(exercise, observed, mistake), observed["values"]
    if first_wrong in unlike or first_wrong not in mistake["values"]:
        return False
    proofs = {name for name, value in values.items() if _is_proof(value)}
    return not unlike or (first_wrong in proofs and not proofs & unlike.keys())


def _is_proof(value: Any) -> bool:
    """Whether a value has so many different numbers that no two causes would give it by chance."""
    return isinstance(value, dict) and _is_evidence(value) and len(set(value["data"])) >= 8


class _GeneratedResults:
    """The observation of each generated mistake. Each is run only when a search reaches it."""

    def __init__(self, exercise: Exercise, seed: int) -> None:
        self._exercise = exercise
        self._seed = seed
        self._untried = generate_mistakes(exercise)
        self._tried: list[tuple[GeneratedMistake, Observation]] = []
        self._seconds = 0.0

    def __iter__(self) -> Iterator[tuple[GeneratedMistake, Observation]]:
        yield from self._tried
        while self._seconds < GENERATED_SECONDS:
            start = time.process_time()
            with without_warnings():
                mistake = next(self._untried, None)
                if mistake is None:
                    return
                answer = mistake.answer(self._exercise)
                seen = observe(self._exercise, answer, self._seed, trusted=True)
            self._seconds += time.process_time() - start
            if "values" in seen:
                self._tried.append((mistake, seen))
                yield mistake, seen


_generated_results = functools.lru_cache(maxsize=32)(_GeneratedResults)


def _same_generated_mistake(
    exercise: Exercise, observed: Observation, seed: int, wrong: list[str]
) -> GeneratedMistake | None:
    values = observed["values"]
    if _only_booleans(observed, wrong) or all(map(_is_trivial, values.values())):
        return None  # many different mistakes give such values, so a match would say nothing
    if is_boolean(first := values.get(wrong[0])) and first.get("note"):
        return None  # the probe explains this itself
    for mistake, theirs in _generated_results(exercise, seed):
        if _behaves_like(exercise, observed, theirs, wrong[0]):
            return mistake
    return None


def _is_trivial(value: Any) -> bool:
    """Empty, or nothing but zeros, infinities and NaN."""
    numbers = value["data"] if isinstance(value, dict) else None
    return not value if numbers is None else not any(x and math.isfinite(x) for x in numbers)


def _describe_values(
    exercise: Exercise, observed: Observation, solution: Observation, wrong: list[str]
) -> Diagnosis:
    values, right = observed["values"], solution["values"]
    if is_boolean(first := values.get(wrong[0])):  # the statement itself says what is wrong
        return Diagnosis(basis="fault" if first.get("note") else "symptom")
    setting = solution.get("settings", {}).get(wrong[0], {})
    seen = _pattern(values, right, wrong, exercise.tolerance, setting) or _so_far(right, wrong[0])
    needless = solution.get("unused", [])
    if unused := [f"`{name}`" for name in observed.get("unused", []) if name not in needless]:
        return Diagnosis(f"Your function never uses {' or '.join(unused)}. {seen}".strip(), "fault")
    got, expected = values.get(wrong[0]), right[wrong[0]]
    if isinstance(got, dict) and isinstance(expected, dict) and got["shape"] != expected["shape"]:
        return Diagnosis(seen, "fault")
    return Diagnosis(seen, "symptom" if seen else None)


def _pattern(
    got: dict[str, Any], right: dict[str, Any], wrong: list[str], tolerance: float, setting: Setting
) -> str | None:
    first = got.get(wrong[0])
    for other in wrong[1:]:
        if _is_evidence(first) and not difference(first, right[other], tolerance):
            return f"What you give as {wrong[0]} is right for {other}. Are two results swapped?"
    seen = symptom(first, right[wrong[0]], tolerance, setting)
    numbers = [name for name in wrong if _is_number(got.get(name)) and _is_number(right[name])]
    if seen is None and len(numbers) > 1:  # one number shows no pattern, but several may
        theirs, ours = ([float(each[name]["data"][0]) for name in numbers] for each in (got, right))
        return symptom(plain(theirs), plain(ours), tolerance, {})
    return seen


def _so_far(right: dict[str, Any], first_wrong: str) -> str:
    """List the results that were right, unless they are only numbered repeats of the wrong one."""
    earlier = list(right)[: list(right).index(first_wrong)]
    repeats = re.sub(r"\d", "", first_wrong) in [re.sub(r"\d", "", name) for name in earlier]
    if repeats or not 0 < len(listed := "; ".join(earlier)) < 160:
        return ""
    return f"Right so far: {listed}. The first wrong result is below."


def _is_number(value: Any) -> bool:
    return isinstance(value, dict) and value["kind"] != "booleans" and not value["shape"]
