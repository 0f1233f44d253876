"""Turn an observation into a verdict. `judge` only compares values, and runs no student code."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from seq2seq.course.exercises.declaration import Exercise
from seq2seq.course.exercises.diagnosis import (
    Basis,
    Diagnosis,
    changed_argument,
    diagnose_error,
    diagnose_values,
    first_difference,
    gradient_fault,
)
from seq2seq.course.exercises.observe import Observation, observe
from seq2seq.course.exercises.wrong_inputs import diagnose_inputs

Status = Literal["passed", "failed", "missing", "error", "timeout"]
AnswerKey = dict[str, Any]  # JSON: the observations of the solution and mistakes, and the seed


@dataclass(frozen=True)
class Verdict:
    """The outcome of one exercise.

    `mistake` is the name of the known mistake that matched. `basis` says how the cause of a wrong
    answer was found, and is None if it was not found.
    """

    id: str
    status: Status
    points: float
    max_points: float
    message: str = ""
    mistake: str | None = None
    advice: str | None = None
    basis: Basis | None = None

    @property
    def passed(self) -> bool:
        return self.status == "passed"


def answer_key(exercise: Exercise, seed: int = 0, *, mistakes: bool = True) -> AnswerKey:
    """What the solution and the known mistakes do on `seed`'s inputs. Runs TensorFlow.

    A key without `mistakes` is quicker to make and gives the same marks, but explains less.
    """
    solution = observe(exercise, exercise.reference, seed, trusted=True)
    if "values" not in solution:
        raise RuntimeError(f"The probe of {exercise.id} fails on its solution: {solution}")
    if not mistakes:
        return {"reference": solution, "mistakes": {}}
    wrong = {
        mistake.name: observe(exercise, mistake.implementation, seed, trusted=True)
        for mistake in exercise.mistakes
    }
    return {"reference": solution, "mistakes": wrong, "seed": seed}


def judge(
    exercise: Exercise,
    observed: Observation,
    key: AnswerKey,
    look_closer: Callable[[], Diagnosis | None] = lambda: None,
) -> Verdict:
    """Compare an observation with the key made from the same seed.

    To explain values that no known mistake gives, this may run generated mistakes. If the cause is
    still in doubt, it asks `look_closer`.
    """

    def no_points(status: Status, message: str, why: Diagnosis) -> Verdict:
        text = f"{why.text}\n{message}".strip()
        return Verdict(exercise.id, status, 0, exercise.points, text, why.mistake, basis=why.basis)

    def improved(why: Diagnosis) -> Diagnosis:
        if why.basis in ("mistake", "generated") or (closer := look_closer()) is None:
            return why
        is_vague = why.basis in (None, "symptom")
        both = f"{closer.text}\n{why.text}".strip()
        if closer.basis == "part":
            return closer if is_vague else Diagnosis(both, "part", why.mistake)
        return Diagnosis(both, "symptom") if is_vague else why

    solution = key["reference"]
    evident = Diagnosis(basis="fault")  # the message itself names the cause
    if observed.get("missing"):
        return no_points("missing", "Not written yet.", Diagnosis())
    if "refused" in observed:
        return no_points("failed", str(observed["refused"]), evident)
    if observed.get("returned") == "None" and solution["returned"] != "None":
        return no_points("failed", "Your function returned None. Is the `return` missing?", evident)
    if "error" in observed:
        status, message = _explain_error(observed, solution)
        return no_points(status, message, improved(diagnose_error(exercise, observed, key)))
    if difference := first_difference(exercise, observed, solution):
        return no_points("failed", difference, improved(diagnose_values(exercise, observed, key)))
    if fault := changed_argument(observed, solution) or gradient_fault(observed, solution):
        return no_points("failed", fault, evident)
    points = exercise.points
    return Verdict(exercise.id, "passed", points, points, advice=observed.get("advice"))


def assess(
    exercise: Exercise,
    answer: Any,
    seed: int = 0,
    *,
    trusted: bool = False,
    key_of: Callable[..., AnswerKey] = answer_key,
) -> Verdict:
    """Observe and judge in this process, as a notebook does. `key_of` may cache its keys."""
    observed = observe(exercise, answer, seed, trusted=trusted, advise=True)
    verdict = judge(exercise, observed, key_of(exercise, seed, mistakes=False))
    if verdict.status in ("passed", "missing"):
        return verdict
    look_closer = functools.partial(diagnose_inputs, exercise, answer, seed)
    return judge(exercise, observed, key_of(exercise, seed), look_closer)


def _explain_error(observed: Observation, solution: Observation) -> tuple[Status, str]:
    error, returned = observed["error"], observed.get("returned")
    text = f"{error['type']}: {error['message']}"
    if error["where"]:
        return (
            "error",
            f"Your code raised an error at {error['where']}\n{text}{error.get('shapes', '')}",
        )
    if returned is None:
        question = "Did you change its arguments?"
        return "error", f"The check could not call your answer. {question}\n{text}"
    if returned != solution["returned"]:
        return "failed", f"Your function returned {returned}; expected {solution['returned']}."
    return "failed", f"The check could not use what your answer returned.\n{text}"
