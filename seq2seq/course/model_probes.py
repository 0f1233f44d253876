"""For the probes of exercises that ask for a whole layer or model. See docs/writing-lessons.md.

Such an answer makes its own weights, so its numbers cannot be compared with the solution's. Its
behaviour is tested instead, one property at a time.
"""

import inspect
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from seq2seq.course.exercises.findings import can_be_traced

VOCABULARY = 23  # unlike any layer's size in a probe, so that confusing the two causes an error
Property = tuple[str, Any]  # a sentence, and whether it is true of the answer


class Spy:
    """A function that a probe passes to an answer, in place of a layer, to see how it is called.

    `calls` holds `(arguments, result)` for each call outside a graph. Set `change` to a function of
    the result, to see what depends on it.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = self.__wrapped__ = function  # so that `inspect` finds its signature
        self.calls: list[tuple[tuple[Any, ...], Any]] = []
        self.change: Callable[..., Any] | None = None

    def __call__(self, *args: Any, training: bool | None = None, **kwargs: Any) -> Any:
        import tensorflow as tf

        result = self.function(*args, **kwargs)
        if tf.executing_eagerly():
            arguments = inspect.signature(self.function).bind(*args, **kwargs).args
            self.calls.append((arguments, result))
        return self.change(result) if self.change else result


def until_false(properties: Iterable[Property]) -> dict[str, bool]:
    """A probe's result: the properties up to the first that does not hold.

    So all answers with the same first fault give the same result, however they are written, and
    they get the hint of the known mistake that has this fault.
    """
    seen = {}
    for sentence, holds in properties:
        seen[sentence] = bool(holds)
        if not holds:
            break
    return seen


def translator_properties(model: Any) -> Iterator[Property]:
    """What is true of any right model that maps `(source, decoder_input)` to logits.

    `seq2seq check` tests more. This needs only four calls, since every known mistake runs it too.
    """
    import tensorflow as tf

    from seq2seq.models.plain import make_weights

    make_weights(model)
    # One short pair, and three copies: with another source, first input, and last input.
    source = tf.constant([[9, 5, 3], [14, 8, 3], [9, 5, 3], [9, 5, 3], [17, 3, 0]])
    decoder_input = tf.constant([[2, 10], [2, 10], [7, 10], [2, 15], [2, 13]])
    with tf.GradientTape() as tape:
        logits = model((source, decoder_input))
    yield "the output's shape is [batch, target, vocab_size]", shape(logits) == (5, 2, VOCABULARY)
    yield "the output is logits, not probabilities", np.min(logits) < 0
    yield "two calls give the same logits", same(model((source, decoder_input)), logits)
    yield "no target position sees a later one", same(logits[3, 0], logits[0, 0])
    yield "each target position sees its own input", not same(logits[2, 0], logits[0, 0])
    yield "another source changes the logits", not same(logits[1], logits[0])
    unpadded = model((source[4:, :2], decoder_input[4:]))
    yield "the source's padding changes nothing", same(unpadded, logits[4:])
    gradients = tape.gradient(logits, model.trainable_weights)
    yield "every weight gets a gradient", all(each is not None for each in gradients)


def embeddings_of(model: Any) -> list[np.ndarray]:
    """The table of each `Embedding` layer. Without one, the weights with a row for each token."""
    import keras

    from seq2seq.models.plain import layers_of

    found = (layer for layer in layers_of(model) if isinstance(layer, keras.layers.Embedding))
    if tables := [layer.embeddings.numpy() for layer in found]:
        return tables
    return [each.numpy() for each in model.weights if each.shape[:-1] == (VOCABULARY,)]


def runs_in_a_graph(function: Callable[..., Any], *examples: Any) -> Property:
    """Whether `function` can be traced as in training, where only the last axis of floats is known.

    Tracing is slow, so test this last.
    """
    import tensorflow as tf

    def spec(example: Any) -> Any:
        known = example.shape[-1:] if example.dtype.is_floating else []
        return tf.TensorSpec([None] * (example.shape.rank - len(known)) + [*known], example.dtype)

    sentence = "it runs inside `tf.function`, where the batch size and the lengths are unknown"
    return sentence, bool(can_be_traced(function, *tf.nest.map_structure(spec, examples)))


def token_ids() -> tuple[Any, Any]:
    """A padded `source` [2, 4] and `decoder_input` [2, 3]."""
    import tensorflow as tf

    source = [[9, 5, 12, 3], [14, 3, 0, 0]]
    decoder_input = [[2, 10, 4], [2, 13, 0]]
    return tf.constant(source), tf.constant(decoder_input)


def shape(value: Any) -> tuple[int, ...] | None:
    """None for what is not one tensor, such as a tuple of them."""
    return tuple(value.shape) if hasattr(value, "shape") else None


def same(first: Any, second: Any) -> bool:
    """Equal in shape, and in value up to rounding."""
    if shape(first) is None or shape(first) != shape(second):
        return False
    return bool(np.allclose(first, second, rtol=1e-4, atol=1e-5))
