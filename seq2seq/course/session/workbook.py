"""The `lesson` object of a notebook: it checks answers, gives hints, and trains with them."""

import dataclasses
import functools
import inspect
import json
import os
import textwrap
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from IPython import get_ipython

import seq2seq
from seq2seq._common.console import notes_as_output
from seq2seq._common.errors import UserError, unknown
from seq2seq.course import hub
from seq2seq.course.exercises.declaration import Answer, Exercise
from seq2seq.course.exercises.fingerprint import fingerprint
from seq2seq.course.exercises.judge import Verdict, answer_key, assess, judge
from seq2seq.course.exercises.observe import observe
from seq2seq.course.exercises.stand_in import StandIn
from seq2seq.course.lessons import HANDOUT_KEY, Lesson, find_lesson
from seq2seq.course.session import model_cache
from seq2seq.course.session.kernel import prepare_kernel
from seq2seq.course.variants import parsed, vary
from seq2seq.data import catalogue
from seq2seq.data.corpus import Corpus

T = TypeVar("T")

DEFAULT_DATA = "primer"
COURSE_DATA = "multi30k-fr-en"  # offline, the primer stands in for it, read from French to English
REDUCED = "SEQ2SEQ_REDUCED"  # the variable that shrinks every lesson, to test that it runs
REDUCED_STEPS, REDUCED_TRAIN, REDUCED_HELD_OUT = 3, 256, 8
NBGRADER = "NBGRADER_EXECUTION"  # nbgrader sets it to "validate" (the button) or "autograde"
REAL_DATA_STEPS = 10  # real text needs this many times the steps that the primer does


class CheckFailed(AssertionError):
    """Raised by a strict check, which is how nbgrader learns that a test cell failed."""

    def _render_traceback_(self) -> list[str]:
        """What IPython shows, and so what the Validate button reports."""
        return [str(self)]


class _Use(NamedTuple):
    """The last `lesson.use` of an exercise."""

    chosen: Answer
    eager: bool
    stood_in: bool  # it gave a `StandIn`, which can change what it calls


def start(
    name: str, data: str | Path | Corpus = DEFAULT_DATA, *, edition: int = 1, variant: str = ""
) -> "Workbook":
    """Begin a lesson. `data` is the primer, a name from `seq2seq data list`, or a file.

    Exercises that were added to the lesson after the notebook's `edition` do not count. An
    assignment's notebook may name a `variant`, such as `"norm=post"` or `"cases=7"`.
    """
    import tensorflow as tf

    # Recent GPUs multiply with 10 bits of mantissa, too few to show that two results agree.
    tf.config.experimental.enable_tensor_float_32_execution(False)
    handed_out = (Path(name) / "exercises.py").is_file()  # a private lesson, beside its notebook
    lesson = vary(find_lesson(name, name if handed_out else None), parsed(variant))
    if shell := get_ipython():
        prepare_kernel(shell, lesson.exercises)
    namespace = inspect.stack(0)[1].frame.f_globals
    workbook = Workbook(lesson, data, namespace, edition)
    for earlier in namespace.values():
        if type(earlier) is Workbook and earlier._lesson == lesson:
            # The first cell has run again. Other cells still hold what `use` gave them.
            workbook._last_use, workbook._stand_ins = earlier._last_use, earlier._stand_ins
    return workbook


def format_verdict(verdict: Verdict) -> str:
    """A verdict as a student reads it."""
    mark = {"passed": "✓", "missing": "○"}.get(verdict.status, "✗")
    marks = f"{verdict.points:g}/{verdict.max_points:g}" if verdict.max_points else "optional"
    lines = [f"{mark} {verdict.id}   {marks}"]
    for line in f"{verdict.message}\n{verdict.advice or ''}".strip().splitlines():
        preformatted = line.startswith(" ")
        lines += [f"  {part}" for part in ([line] if preformatted else textwrap.wrap(line, 94))]
    return "\n".join(lines)


def _is_usable(verdict: Verdict, eager: bool) -> bool:
    return verdict.passed and (eager or not verdict.advice)


def _why_unusable(verdict: Verdict) -> str:
    reasons = {
        "passed": "is right but cannot run inside `tf.function`",
        "missing": "is not written yet",
    }
    return reasons.get(verdict.status, "does not pass its check yet")


class Workbook:
    """One student's state in one lesson. `namespace` holds the notebook's variables."""

    def __init__(
        self, lesson: Lesson, data: str | Path | Corpus, namespace: dict[str, Any], edition: int = 1
    ) -> None:
        self.reduced = os.environ.get(REDUCED, "") not in ("", "0")
        self.reduced |= os.environ.get(NBGRADER) == "validate"  # it runs every cell, and waits
        self.on_primer = data == DEFAULT_DATA
        self.identity = (lesson.name, data, self.reduced)
        self._lesson, self._data, self._namespace = lesson, data, namespace
        self._exercises = {
            name: each if each.counts_in(edition) else dataclasses.replace(each, points=0)
            for name, each in lesson.exercises.items()
            if each.since <= edition
        }
        key = lesson.folder / HANDOUT_KEY
        self._handout_key = json.loads(key.read_text("utf-8")) if key.exists() else None
        self._key = functools.cache(answer_key)  # the solution and the mistakes run only once
        self._runs = Path("runs") / lesson.name
        self._hints_shown: Counter[str] = Counter()
        self._used: dict[str, bool] = {}  # by exercise: was it always the student's code?
        self._last_use: dict[str, _Use] = {}
        self._stand_ins: dict[str, StandIn] = {}
        self._claims: list[dict[str, Any]] = []
        self._missing_corpus: str | None = None  # a corpus that could not be downloaded

    # Exercises

    def check(self, answer: Answer | str, *, strict: bool = False) -> None:
        """Say whether an answer is right, and if not, what is probably wrong with it."""
        exercise, function = self._resolve(answer)
        verdict = self._assess(exercise, function)
        print(format_verdict(verdict))
        if not verdict.passed and (asked := self._lesson.asked(exercise.id)):
            print(textwrap.indent(textwrap.fill(asked, 94), "  "))
        if not verdict.passed and (strict or NBGRADER in os.environ):
            raise CheckFailed(format_verdict(verdict))
        if not verdict.passed and exercise.hints:
            print(f"  For a hint, run lesson.hint({exercise.id})")
        self._update_use(exercise, function, verdict)

    def hint(self, answer: Answer | str) -> None:
        """Show one more hint each time."""
        exercise, _ = self._resolve(answer)
        self._hints_shown[exercise.id] += 1
        shown, total = exercise.hints[: self._hints_shown[exercise.id]], len(exercise.hints)
        for number, hint in enumerate(shown, start=1):
            print(textwrap.fill(f"Hint {number} of {total}: {hint}", 96, subsequent_indent="  "))
        print(
            "Run this again for the next hint."
            if len(shown) < total
            else "There are no more hints."
        )

    def use(self, answer: Answer | str, *, eager: bool = False) -> Answer:
        """The student's function if it passes, or else the solution. It prints which one.

        Pass `eager=True` if you call it only outside `tf.function`, where any right answer runs.
        If the solution is a function, the student's replaces it as soon as that passes.
        """
        exercise, function = self._resolve(answer)
        if exercise.repair:
            return function
        verdict = self._assess(exercise, function)
        theirs = _is_usable(verdict, eager)
        self._used[exercise.id] = theirs and self._used.get(exercise.id, True)
        if not theirs and self._handout_key is not None:
            reason = _why_unusable(verdict)
            raise UserError(f"Your {exercise.id} {reason}. This cell needs it: finish it first.")
        chosen = function if theirs else exercise.reference
        stands_in = not theirs and not inspect.isclass(chosen)  # a class may be subclassed
        self._put_to_use(verdict, _Use(chosen, eager, stands_in))
        return self._stand_ins[exercise.id] if stands_in else chosen

    def progress(self) -> None:
        """Check every exercise, add up the marks, and compare them with the saved notebook's."""
        from seq2seq.course.session.saved_notebook import compare_with_saved

        verdicts = self._verdicts()
        for verdict in verdicts:
            print(format_verdict(verdict).splitlines()[0])
        earned = sum(verdict.points for verdict in verdicts)
        print(f"Total: {earned:g}/{sum(verdict.max_points for verdict in verdicts):g}")
        if NBGRADER not in os.environ:  # which is running the saved notebook already
            compare_with_saved(self._lesson, verdicts, self._namespace)

    def _put_to_use(self, verdict: Verdict, use: _Use) -> None:
        self._last_use[verdict.id] = use
        self._stand_ins.setdefault(verdict.id, StandIn(use.chosen)).become(use.chosen)
        if _is_usable(verdict, use.eager):
            print(f"✓ Using your {verdict.id}{', run eagerly' if verdict.advice else ''}.")
        else:
            print(f"○ Using the solution for {verdict.id}: yours {_why_unusable(verdict)}.")

    def _update_use(self, exercise: Exercise, answer: Any, verdict: Verdict | None = None) -> None:
        """If `use` would now choose other code, put that in place, or else say what to rerun."""
        last = self._last_use.get(exercise.id)
        if last is None or answer is None or answer is last.chosen:
            return
        verdict = verdict or self._assess(exercise, answer)
        chosen = answer if _is_usable(verdict, last.eager) else exercise.reference
        if fingerprint(chosen) == fingerprint(last.chosen):
            return
        if last.stood_in:
            self._put_to_use(verdict, last._replace(chosen=chosen))
        else:
            print(f"○ The experiments still use the {exercise.id} from before your change.")
            print(f"  To update them, rerun the cells from `lesson.use({exercise.id})` on.")

    def _update_all_uses(self) -> None:
        for name in self._exercises:
            self._update_use(*self._resolve(name))

    def _resolve(self, answer: Any) -> tuple[Exercise, Any]:
        if isinstance(answer, str):
            if answer not in self._exercises:
                raise unknown("exercise", answer, self._exercises)
            return self._exercises[answer], self._namespace.get(answer)
        name = getattr(answer, "__name__", type(answer).__name__)
        for exercise in self._exercises.values():
            if self._namespace.get(exercise.id) is answer:
                return exercise, answer
        return self._resolve(name)[0], answer

    def _assess(self, exercise: Exercise, answer: Any) -> Verdict:
        if self._handout_key is not None:
            observed = observe(exercise, answer, advise=True)
            return judge(exercise, observed, self._handout_key[exercise.id])
        return assess(exercise, answer, key_of=self._key)

    def _verdicts(self) -> list[Verdict]:
        return [self._assess(*self._resolve(name)) for name in self._exercises]

    # Experiments

    def scaled(self, full: T, reduced: T) -> T:
        """`full`, except in the reduced mode that only tests whether a notebook runs."""
        return reduced if self.reduced else full

    def corpus(self, variant: str = DEFAULT_DATA) -> Corpus:
        """The corpus that `DATA` names. If that is the primer, `variant` chooses which.

        If `multi30k-fr-en` cannot be downloaded, the primer stands in, from French to English.
        """
        if self._data != COURSE_DATA:
            return self.fetch(variant if self.on_primer else self._data)
        try:
            return self.fetch(COURSE_DATA)
        except UserError as problem:
            print(f"{problem}\nUntil then, the lesson uses the primer, a small synthetic corpus.")
            print("Its results will differ from the text, which describes real language.")
            self._missing_corpus = COURSE_DATA
            return self.fetch(seq2seq.load_corpus("primer-mini", reverse=True))

    def fetch(
        self, data: str | Path | Corpus, *, offline: str | None = None, training: bool = True
    ) -> Corpus:
        """That corpus, whatever `DATA` is. If it cannot be downloaded, the one named `offline`.

        `training=False` leaves out WMT'14's training split, which is a large download.
        """
        load = functools.partial(seq2seq.load_corpus, training=training)
        try:
            with notes_as_output():
                corpus = data if isinstance(data, Corpus) else load(data)
        except UserError as problem:
            if offline is None or data not in catalogue.names():
                raise
            print(f"{problem}\nUntil then, the lesson uses {offline} instead of {data}.")
            self._missing_corpus = str(data)
            return self.fetch(offline)
        if not self.reduced:
            return corpus
        held_out = slice(REDUCED_HELD_OUT)
        return dataclasses.replace(
            corpus,
            train=corpus.train[:REDUCED_TRAIN],
            validation=corpus.validation[held_out],
            test=corpus.test[held_out],
            raw_references={k: lines[held_out] for k, lines in corpus.raw_references.items()},
        )

    def pretrained(self, model: str | Path, files: Sequence[str] = hub.FILES) -> Path | None:
        """The folder of a model on Hugging Face, downloaded once; or a folder of your own.

        None when reduced, under nbgrader, and offline, where it says what it would download.
        """
        if self.reduced or NBGRADER in os.environ:
            return None
        try:
            return hub.fetch(model, files)
        except hub.Unreachable as error:
            print(f"○ {error}\nThe lesson continues without it.")
            return None

    def steps(self, steps: int, *, exact: bool = False) -> int:
        """Steps chosen for the primer (or, if `exact`, for real text), for this data and mode."""
        if self.reduced:
            return min(steps, REDUCED_STEPS)
        return steps if self.on_primer or exact else steps * REAL_DATA_STEPS

    def train(
        self,
        model: model_cache.Model,
        corpus: Corpus,
        *,
        steps: int,
        name: str | None = None,
        exact: bool = False,
        may_diverge: bool = False,
        **options: Any,
    ) -> Any:
        """`seq2seq.train` at size `tiny`, skipped if code, settings and data are unchanged.

        `model` is a recipe's name, a `build` function, the path of a model file, or None with
        `start_from`. `exact` is as for `steps`.
        Returns a `Run`. With `may_diverge`, a run that diverges returns only its `.metrics`.
        """
        self._update_all_uses()
        model = model.__wrapped__ if isinstance(model, StandIn) else model
        defaults = {"size": "tiny", "seed": 0, "settings": {}, "pieces": {}, "eager": False}
        if options.get("start_from"):
            del defaults["size"]
        options = defaults | {key: value for key, value in options.items() if value is not None}
        name = name or getattr(model, "__name__", None) or Path(str(model or "fine-tuned")).stem
        steps = self.steps(steps, exact=exact)
        run = model_cache.trained(self._runs, name, model, corpus, steps=steps, **options)
        if isinstance(run, model_cache.DivergedRun) and not may_diverge:
            raise UserError(
                f"{name} diverged, so there is no trained model. Lower the learning rate, or "
                "check your code for the log or square root of zero, or a division by zero."
            )
        return run

    def train_once(
        self, train: Callable[..., Any], model: Any, batches: Any, *, steps: int, **options: Any
    ) -> list[float]:
        """Call `train(model, batches, steps=steps, ...)` on a Keras model, and store its weights.

        If the model, the batches and the code are unchanged, it loads the weights instead.
        Returns the losses that `train` returned.
        """
        from seq2seq.course.session.stored_weights import trained_once

        self._update_all_uses()
        steps = self.steps(steps, exact=True)
        return trained_once(self._runs, train, model, batches, steps=steps, **options)

    def remember(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Call a slow function that returns numbers, lists or dicts, and store its result."""
        self._update_all_uses()
        return model_cache.remembered(self._runs, function, *args, **kwargs)

    def claim(self, holds: Any, statement: str, *, needs_corpus: bool = True) -> None:
        """Report whether a statement in the lesson's text is true of this run. Never raises.

        One that `needs_corpus` is not tested when another corpus stands in, offline.
        """
        outcome = None if self._missing_corpus and needs_corpus else bool(holds)
        self._claims.append({"statement": statement, "holds": outcome})
        if self.reduced:
            return
        if outcome is None:
            print(f"○ Not tested without {self._missing_corpus}: {statement}")
        elif holds:
            print(f"✓ As the text says: {statement}")
        else:
            print(f"≠ This run differs from the text, which expects: {statement}")
            print("  Other data, settings or seeds can cause that. Which one is the cause here?")

    def audit(self) -> dict[str, Any]:
        """What `seq2seq lessons check` needs to know when a solved notebook has finished."""
        failed = [verdict.id for verdict in self._verdicts() if not verdict.passed]
        to_use = [name for name, each in self._exercises.items() if not each.repair]
        unused = [name for name in to_use if not self._used.get(name)]
        return {"failed": failed, "unused": unused, "claims": self._claims}
