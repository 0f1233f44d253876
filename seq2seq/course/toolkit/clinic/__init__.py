"""Lesson 21's clinic: it trains one small model with a run's parts, and reports the evidence."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from seq2seq.course.toolkit.clinic.data import Batch, ClinicData
from seq2seq.course.toolkit.clinic.report import Report, train_and_report, validation_loss
from seq2seq.course.toolkit.clinic.trainer import Row, Run, Trainer
from seq2seq.data.corpus import Corpus

BATCH_SIZE = 32
BUDGET = 4  # runs of one case


class Clinic:
    """Trains runs such as lesson 21's `HealthyRun`, always from the same first weights.

    `measured_step` is that lesson's first exercise. No run takes more than `steps` steps.
    The attribute `batch` holds 32 validation pairs, as `(source, target)`.
    """

    def __init__(self, corpus: Corpus, measured_step: Callable[..., Any], steps: int) -> None:
        self.data = ClinicData(corpus)
        self.batch = self.data.encode(self.data.validation[:BATCH_SIZE])
        self._trainer = Trainer(self.data, measured_step)
        self._steps = steps
        self._runs: Counter[str] = Counter()

    def examine(self, run: Run) -> Report:
        """Train, and collect the evidence for `show_report`. It counts the runs of each case."""
        name = type(run).__name__
        report = train_and_report(self._trainer, run, self._steps, BATCH_SIZE)
        self._runs[name] += 1
        if hasattr(run, "diagnosis"):  # only the cases have a budget
            print(f"{name}: run {self._runs[name]} of a budget of {BUDGET}.")
        return report

    def train(self, run: Run, batches: Sequence[Batch]) -> Iterator[Row]:
        """Take a step on each of these batches, and yield what `measured_step` returns."""
        return self._trainer.train(run, batches[: self._steps])

    def fit(self, run: Run, steps: int | None = None, batch_size: int = BATCH_SIZE) -> float:
        """Train on the run's own data, and return only the final validation loss."""
        batches = self._trainer.batches(run, steps or self._steps, batch_size)
        for _ in self.train(run, [self.data.encode(each) for each in batches]):
            pass
        return validation_loss(self._trainer, run, *self.data.encode(self.data.validation))

    def logits(self, run: Run, source: np.ndarray, decoder_input: np.ndarray) -> np.ndarray:
        """[batch, target, vocabulary], from the weights that were trained last, without dropout."""
        return self._trainer.logits(run, source, decoder_input)
