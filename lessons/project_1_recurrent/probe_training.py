"""Probes and known mistakes of the batches and the training loop."""

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from seq2seq.course import normal
from seq2seq.course.exercises.findings import Finding

from . import BOS, EOS, PAD, epoch_batches, train_translator
from .probing import VOCABULARY, sentences

# epoch_batches


def unpadded(row):
    return np.trim_zeros(np.asarray(row), "b").tolist()


@epoch_batches.probe
def _(answer, rng):
    def words(count):
        return rng.integers(EOS + 1, 90, count).tolist()

    def epochs(seed, count):
        generator = np.random.default_rng(seed)
        return [list(answer(pairs, 8, generator)) for _ in range(count)]

    def contents(batches):
        return [sorted(map(unpadded, labels)) for _, _, labels in batches]

    one = (words(2), words(3))
    seen = dict(
        zip(
            [f"the {name} for the one pair {one}" for name in ("source", "input", "labels")],
            list(answer([one], 1, rng))[0],
            strict=True,
        )
    )
    lengths = rng.choice([2, 4, 8, 12, 18], 203)
    pairs = [(words(length + rng.integers(2)), words(length)) for length in lengths]
    before, seed = repr(pairs), rng.integers(1000)
    first, second = epochs(seed, 2)
    arrays = [np.asarray(array) for batch in first for array in batch]
    rows = [tuple(map(unpadded, row)) for batch in first for row in zip(*batch, strict=True)]
    padding = np.concatenate([array.ravel() == PAD for array in arrays]).mean()
    widths = [np.shape(labels)[1] for _, _, labels in first]
    return seen | {
        "the arrays' types": sorted({str(array.dtype) for array in arrays}),
        "the number of pairs in an epoch of 203": len(rows),
        "the sizes of the batches, smallest first": sorted(len(batch[0]) for batch in first),
        "padding is on the right": all(array[:, 0].all() for array in arrays),
        "each source is still beside its target": sorted((s, y) for s, _, y in rows)
        == sorted(([*s, EOS], [*t, EOS]) for s, t in pairs),
        "the decoder's input is BOS and then the labels, one step late": all(
            x[: len(y)] == [BOS, *y[:-1]] and x[len(y) :] in ([], [EOS]) for _, x, y in rows
        ),
        "each array is only as wide as its longest row": all(a[:, -1].any() for a in arrays),
        "less than a fifth of all ids are padding": Finding(padding < 0.2, f"{padding:.0%} are."),
        "the batches are not in order of length": widths
        not in (sorted(widths), sorted(widths)[::-1]),
        "a second epoch groups the pairs differently": sorted(contents(first))
        != sorted(contents(second)),
        "the same seed gives the same epoch": contents(first) == contents(epochs(seed, 1)[0]),
        "`pairs` is unchanged": repr(pairs) == before,
    }


@epoch_batches.mistake("The decoder reads the very token that it must predict. Which comes first?")
def input_not_shifted(pairs, batch_size, rng):
    return [(source, labels, labels) for source, _, labels in epoch_batches(pairs, batch_size, rng)]


@epoch_batches.mistake("The labels have no end marker. How will the model learn to stop?")
def labels_never_end(pairs, batch_size, rng):
    batches = epoch_batches(pairs, batch_size, rng)
    return [(source, x[:, :-1], np.where(y == EOS, PAD, y)[:, :-1]) for source, x, y in batches]


@epoch_batches.mistake("The source has no end marker. What does it get when you translate?")
def source_never_ends(pairs, batch_size, rng):
    batches = epoch_batches(pairs, batch_size, rng)
    return [(np.where(source == EOS, PAD, source)[:, :-1], x, y) for source, x, y in batches]


@epoch_batches.mistake("Your rows begin with padding. Which side does `pad_sequences` choose?")
def pads_on_the_left(pairs, batch_size, rng):
    return [
        tuple(keras.utils.pad_sequences([unpadded(row) for row in array]) for array in batch)
        for batch in epoch_batches(pairs, batch_size, rng)
    ]


@epoch_batches.mistake("Some pairs are never trained on. What becomes of the last, smaller batch?")
def drops_the_remainder(pairs, batch_size, rng):
    return [each for each in epoch_batches(pairs, batch_size, rng) if len(each[0]) == batch_size]


@epoch_batches.mistake("Short and long sentences share batches. What do you do before cutting?")
def not_sorted(pairs, batch_size, rng):
    shuffled = [pairs[i] for i in rng.permutation(len(pairs))]
    parts = [shuffled[i : i + batch_size] for i in range(0, len(pairs), batch_size)]
    return [epoch_batches(part, batch_size, rng)[0] for part in parts]


@epoch_batches.mistake("An epoch runs from one extreme of length to the other. What is shuffled?")
def shortest_first(pairs, batch_size, rng):
    return sorted(epoch_batches(pairs, batch_size, rng), key=lambda batch: batch[2].shape[1])


@epoch_batches.mistake("A pair has the same neighbours in every epoch. Do you shuffle, then sort?")
def same_batches(pairs, batch_size, rng):
    batches = epoch_batches(pairs, batch_size, np.random.default_rng(0))
    return [batches[i] for i in rng.permutation(len(batches))]


@epoch_batches.alternative
def shifted_after_padding(pairs, batch_size, rng):
    order = np.argsort([len(source) + rng.random() for source, _ in pairs])
    groups = [order[i : i + batch_size] for i in range(0, len(order), batch_size)]
    rng.shuffle(groups)
    batches = []
    for group in groups:
        source, labels = (
            tf.ragged.constant([pairs[i][side] + [EOS] for i in group]).to_tensor().numpy()
            for side in (0, 1)
        )
        batches.append((source, np.insert(labels[:, :-1], 0, BOS, axis=1), labels))
    return batches


# train_translator


class BagOfWords(keras.Model):
    """A model of two weights, which acts otherwise in training and counts how often it is run."""

    def __init__(self, rng):
        super().__init__()
        self.tables = [self.add_weight(shape=(VOCABULARY,) * 2, initializer="zeros") for _ in "st"]
        for table in self.tables:
            table.assign(normal(rng, *table.shape))
        self.runs, self.built = 0, True

    @tf.autograph.experimental.do_not_convert
    def call(self, inputs, training=False):
        self.runs += 1
        source, written = (tf.one_hot(ids, VOCABULARY) for ids in inputs)
        logits = tf.reduce_mean(source, 1, keepdims=True) @ self.tables[0]
        return (logits + written @ self.tables[1]) * (1.5 if training else 1.0)


@train_translator.probe
def _(answer, rng):
    def batch(size):
        labels = sentences(rng, [size + 3, *rng.integers(1, 4, size)]).numpy()
        written = np.insert(labels[:, :-1], 0, BOS, axis=1) * (labels != PAD)
        return sentences(rng, [size + 1] * (size + 1)).numpy(), written, labels

    model, batches = BagOfWords(rng), [batch(size) for size in (1, 2, 3, 30, 40, 50)]
    # The small batches have gradients above this norm, and the large ones below.
    losses = answer(model, iter(batches), keras.optimizers.SGD(0.5), 0.6)
    return {
        "the number of losses": len(losses),
        "the first batch's loss": float(losses[0]),
        "all the losses": [float(loss) for loss in losses],
        "the weights afterwards": [table.numpy() for table in model.tables],
        "the step is compiled once, not run or traced for each batch": Finding(
            model.runs <= 3, f"Your Python code called the model {model.runs} times, for 6 batches."
        ),
    }


def train_with(fault, model, batches, optimizer, clip_norm):
    """The loop with the named fault, or with none."""

    def update(source, decoder_input, labels):
        real = tf.cast(labels >= 0 if fault == "padding" else labels > 0, tf.float32)
        shares = real / tf.reduce_sum(real)
        if fault == "positions":
            shares = real / tf.cast(tf.size(real), tf.float32)
        if fault == "sentences":
            shares = real / tf.reduce_sum(real, 1, True) / tf.reduce_sum(real[:, 0])
        with tf.GradientTape() as tape:
            logits = model([source, decoder_input], training=fault != "evaluating")
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)
            if fault == "probabilities":
                losses = ops.sparse_categorical_crossentropy(labels, logits)
            loss = tf.reduce_sum(losses * shares)
        found = tape.gradient(loss, model.trainable_variables)
        if fault == "each tensor":
            found = [tf.clip_by_norm(each, clip_norm) for each in found]
        elif fault != "unclipped":
            scale = tf.minimum(1.0, clip_norm / tf.linalg.global_norm(found))
            found = [each * scale for each in found]
        optimizer.apply_gradients(zip(found, model.trainable_variables, strict=True))
        return loss

    optimizer.build(model.trainable_variables)
    ids = tf.TensorSpec([None, None], tf.int32)
    step = update if fault == "eager" else tf.function(update, [ids] * 3, autograph=False)
    return [step(*map(tf.constant, batch)).numpy() for batch in batches]


@train_translator.mistake("Your loss rewards predicting padding. Which positions should count?")
def padding_in_the_loss(*arguments):
    return train_with("padding", *arguments)


@train_translator.mistake("Padding adds nothing to your sum, but do you count it when you divide?")
def divides_by_all_positions(*arguments):
    return train_with("positions", *arguments)


@train_translator.mistake("You average each sentence first. Should every token not count the same?")
def mean_of_means(*arguments):
    return train_with("sentences", *arguments)


@train_translator.mistake("Your loss takes the logits for probabilities. Is `from_logits` set?")
def logits_as_probabilities(*arguments):
    return train_with("probabilities", *arguments)


@train_translator.mistake("Dropout would be off. How does the model know that it is being trained?")
def not_in_training_mode(*arguments):
    return train_with("evaluating", *arguments)


@train_translator.mistake("You clip each gradient by itself. What does that do to the direction?")
def clips_each_tensor(*arguments):
    return train_with("each tensor", *arguments)


@train_translator.mistake("Your updates are too large. Is the optimizer given the clipped list?")
def never_clips(*arguments):
    return train_with("unclipped", *arguments)


@train_translator.mistake(
    "Right, but far too slow for real text. Is the step a `tf.function`, made once, with an "
    "`input_signature` that fits batches of every shape?"
)
def not_compiled(*arguments):
    return train_with("eager", *arguments)


@train_translator.alternative
def clipped_by_hand(*arguments):
    return train_with(None, *arguments)
