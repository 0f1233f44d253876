"""Train and translate with a run's parts. Every run starts from the same weights."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from seq2seq._common.errors import UserError
from seq2seq.course.toolkit.clinic.data import Batch, ClinicData, WordPair
from seq2seq.course.toolkit.clinic.model import D_MODEL, ClinicModel, Inputs
from seq2seq.course.toolkit.training import IDS
from seq2seq.data.tokenizers import BOS_ID, EOS_ID, PAD_ID

Run = Any  # an object with the methods of the lesson's `HealthyRun`
Row = dict[str, float]  # one step's "loss", "gradient norm" and "update ratio"

MASK = tf.TensorSpec([None, None], "bool")
INPUTS = Inputs(IDS, IDS, MASK, MASK, tf.TensorSpec([None, D_MODEL], "float32"))
LONGEST_TRANSLATION = 40  # tokens, whatever a run's own limit is


class Trainer:
    """Holds the model and Adam. `measured_step` is the lesson's exercise of that name."""

    def __init__(self, data: ClinicData, measured_step: Callable[..., Any]) -> None:
        self.data = data
        self.model = ClinicModel(len(data.source_words), len(data.target_words))
        self._adam = keras.optimizers.Adam(beta_2=0.98, global_clipnorm=1.0)
        self._adam.build(self.model.trainable_weights)
        self._start = [(each, each.numpy()) for each in self.model.variables + self._adam.variables]
        self._order_seed = np.random.randint(2**31)
        self._measured_step = measured_step
        self._run: Run = None  # these two are of the step in progress
        self._target: np.ndarray | None = None
        self._step = _compiled(self._one_step)
        self._with_dropout = _compiled(lambda inputs: self.model(inputs, training=True))
        self._without_dropout = _compiled(lambda inputs: self.model(inputs, training=False))

    def batches(self, run: Run, steps: int, batch_size: int) -> list[list[WordPair]]:
        """A batch holds neighbouring pairs. Each epoch takes the batches in a new order."""
        kept = [pair for pair in self.data.train if run.keep(*pair)]
        pairs = list(run.training_pairs(kept, list(self.data.validation)))
        if not pairs:
            raise UserError("No pairs are left to train on. Check `keep` and `training_pairs`.")
        epoch = [pairs[start : start + batch_size] for start in range(0, len(pairs), batch_size)]
        rng = np.random.default_rng(self._order_seed)
        order = np.concatenate([rng.permutation(len(epoch)) for _ in range(steps)])
        return [epoch[number] for number in order[:steps]]

    def train(self, run: Run, batches: Sequence[Batch]) -> Iterator[Row]:
        """Start again from the first weights, and yield a row after each step."""
        for variable, value in self._start:
            variable.assign(value)
        for step, (source, target) in enumerate(batches, start=1):
            self._adam.learning_rate = float(run.rate(step, len(batches)))
            self._run, self._target = run, target
            inputs = inputs_of(run, source, run.decoder_input(target))
            if step == 1:  # outside the graph, an error in the loss has a short traceback
                self._loss(self._without_dropout(inputs))
            row = self._step(inputs)
            yield {name: float(value) for name, value in row.items()}

    def _one_step(self, inputs: Inputs) -> Any:
        def loss_of() -> Any:
            logits = self.model(inputs, training=True)
            # The run's loss stays outside the graph, so that another run needs no new trace.
            return tf.py_function(self._loss, [logits], "float32")

        return self._measured_step(loss_of, self.model.trainable_weights, self._adam.apply)

    def _loss(self, logits: Any) -> Any:
        return tf.cast(self._run.loss(logits, self._target), "float32")

    def logits(self, run: Run, source: Any, decoder_input: Any, training: bool = False) -> Any:
        """[batch, target, vocabulary], in NumPy."""
        graph = self._with_dropout if training else self._without_dropout
        return graph(inputs_of(run, source, decoder_input)).numpy()

    def translate(self, run: Run, source: np.ndarray) -> list[list[int]]:
        """The tokens that the run's search writes for each row, with the end marker if it came."""
        lengths = np.sum(source > EOS_ID, axis=1)
        limits = np.array([run.length_limit(int(length)) for length in lengths])
        written = np.full((len(source), LONGEST_TRANSLATION + 1), PAD_ID, "int32")
        written[:, 0] = BOS_ID
        rows = np.arange(len(source))  # of the sentences that have not ended

        def logits_of(prefix: np.ndarray, training: bool) -> np.ndarray:
            return self.logits(run, source[rows], prefix, training)

        for t in range(1, LONGEST_TRANSLATION + 1):
            written[rows, t] = run.next_token(logits_of, written[rows, :t])
            rows = rows[(written[rows, t] != EOS_ID) & (t < limits[rows])]
            if len(rows) == 0:
                break
        return [np.trim_zeros(row[1:], "b").tolist() for row in written]


def _compiled(function: Callable[[Inputs], Any]) -> Callable[[Inputs], Any]:
    return tf.function(function, input_signature=[INPUTS], autograph=False)


def inputs_of(run: Run, source: Any, decoder_input: Any) -> Inputs:
    """The model's inputs, with the run's masks and positions."""
    source, decoder_input = np.asarray(source, "int32"), np.asarray(decoder_input, "int32")
    source_mask = np.asarray(run.source_mask(source), bool)
    target_mask = np.asarray(run.target_mask(decoder_input.shape[1]), bool)
    arrays = source, decoder_input, source_mask, target_mask, _positions(run)
    return Inputs(*map(tf.constant, arrays))


@functools.lru_cache(maxsize=1)
def _positions(run: Run) -> np.ndarray:
    return np.asarray(run.positions(LONGEST_TRANSLATION, D_MODEL), "float32")
