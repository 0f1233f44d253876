"""What an exercise is, and the functions with which `exercises.py` files declare one.

docs/writing-lessons.md has a worked example.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Answer = Callable[..., Any]
Probe = Callable[[Answer, np.random.Generator], Mapping[str, Any]]


@dataclass(frozen=True)
class Mistake:
    """A wrong answer that people really write, and the question a tutor would ask about it."""

    name: str
    hint: str
    implementation: Answer


@dataclass(eq=False)
class Exercise:
    """A function (or class) for the student to write. Calling an exercise calls its solution."""

    id: str
    reference: Answer  # the solution
    points: float
    hints: tuple[str, ...]
    banned: tuple[str, ...]
    library: tuple[str, ...]
    traced: Mapping[str, int] | None
    tolerance: float
    since: int = 1
    learns: tuple[str, ...] = ()
    optional_since: int | None = None
    repair: bool = False
    probe_function: Probe | None = None
    mistakes: list[Mistake] = field(default_factory=list)
    alternatives: list[Answer] = field(default_factory=list)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.reference(*args, **kwargs)

    def counts_in(self, edition: float) -> bool:
        """Whether it earns marks in that edition of its lesson."""
        is_optional = self.optional_since is not None and edition >= self.optional_since
        return self.since <= edition and not is_optional

    def probe(self, function: Probe) -> Probe:
        """Declare `probe(answer, rng)`, which calls an answer and returns its results by name."""
        self.probe_function = function
        return function

    def mistake(self, hint: str) -> Callable[[Answer], Answer]:
        """Declare a wrong implementation; an answer that behaves like it is given `hint`."""

        def declare(function: Answer) -> Answer:
            self.mistakes.append(Mistake(function.__name__, hint, function))
            return function

        return declare

    def alternative(self, function: Answer) -> Answer:
        """Declare a differently written right answer, which shows that the probe is fair."""
        self.alternatives.append(function)
        return function


def exercise(
    *,
    points: float = 1,
    hints: Sequence[str] = (),
    banned: Sequence[str] = (),
    library: Sequence[str] = (),
    traced: Mapping[str, int] | None = None,
    tolerance: float = 1e-4,
    since: int = 1,
    learns: Sequence[str] = (),
    optional_since: int | None = None,
    repair: bool = False,
) -> Callable[[Answer], Exercise]:
    """Turn a solution into an exercise whose id is the function's name.

    Args:
        points: what a right answer earns; there is no partial credit.
        hints: shown one at a time, from a small hint to almost the whole method.
        banned: bare names of functions, classes or packages that an answer may not call,
            such as `"LSTMCell"` or `"sacrebleu"`.
        library: names of `seq2seq`'s own versions of the answer, where they differ from the id.
        traced: for an answer that runs inside `tf.function`, how many leading axes of each
            argument have no fixed size there, such as `{"scores": 2, "mask": 2}`.
        tolerance: relative tolerance of comparisons; the absolute one is a tenth of it.
        since: the first edition of the lesson that has this exercise. A notebook of an earlier
            edition is not marked on it, and so keeps the maximum that it had.
        learns: the arguments through which a model learns, such as `["scores"]`. Their gradients
            must equal the solution's, unless the answer cannot run inside `tf.function` at all.
        optional_since: the first edition in which it is checked but earns no marks, unless an
            assignment's `points` name it.
        repair: the cell is handed out with a fault to find. The notebook always runs that code,
            and the solution never stands in for it.
    """

    def declare(solution: Answer) -> Exercise:
        return Exercise(
            id=solution.__name__,
            reference=solution,
            points=points,
            hints=tuple(hints),
            banned=tuple(banned),
            library=tuple(library),
            traced=traced,
            tolerance=tolerance,
            since=since,
            learns=tuple(learns),
            optional_since=optional_since,
            repair=repair,
        )

    return declare


def normal(rng: np.random.Generator, *shape: int, scale: float = 1.0) -> Any:
    """A random input for a probe: a float32 tensor with mean 0 and standard deviation `scale`.

    Pass the probe's own `rng`, so that an answer and the solution get the same numbers:

        scores = normal(rng, 3, 5)  # [batch, source]
    """
    import tensorflow as tf

    return tf.constant(scale * rng.normal(size=shape), tf.float32)
