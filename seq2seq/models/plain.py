"""Gives an ordinary Keras model what the trainer and the search ask of a `Translator`.

docs/model-files.md says what such a model must do.
"""

import inspect
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from seq2seq._common.errors import UserError
from seq2seq._common.settings import unknown_setting
from seq2seq._common.user_code import at_the_users_line
from seq2seq.data.tokenizers import EOS_ID, PAD_ID
from seq2seq.encoders.base import Memory
from seq2seq.layers.base import Tensor
from seq2seq.layers.dropout import fold
from seq2seq.models.plain_decoders import OwnSteps, RerunPrefix, attention_of
from seq2seq.models.plain_inputs import first_call, inputs_for
from seq2seq.models.recipes.plain import BuildConfig
from seq2seq.models.translator import Output, Translator

# Keras warns of this at the first step of every search with a cache, where it is right.
warnings.filterwarnings("ignore", "You are using a softmax over axis .* This axis has size 1")


class PlainTranslator(keras.Model):
    """Wraps `plain`, which maps `(source, decoder_input)` to logits and has made its weights."""

    def __init__(self, plain: keras.Model, config: BuildConfig) -> None:
        super().__init__()
        self.plain, self.config, self.built = plain, config, True
        steps = OwnSteps if has_steps(plain) else RerunPrefix
        self.decoder: Any = steps(plain, config.vocab_size)

    def encoder(self, source: Tensor) -> Tensor:
        """The model encodes for itself, once its decoder is started on this."""
        return source

    def attending(self) -> "PlainTranslator":
        """This model, for a search that needs the attention of every step."""
        translator = PlainTranslator(self.plain, self.config)
        translator.decoder = RerunPrefix(self.plain, self.config.vocab_size, attend=True)
        return translator

    def forward(self, source: Tensor, decoder_input: Tensor, seed: Tensor | None = None) -> Output:
        """Teacher-forced. With a `seed` it is training, and dropout follows from that seed."""
        training = seed is not None
        if training:
            reseed(self.plain, seed)
        logits = self.plain(inputs_for(self.plain, source, decoder_input), training=training)
        penalty = self._penalty(decoder_input) if training else None
        attend = self.decoder.has_attention and not training
        attention = attention_of(self.plain, source, decoder_input) if attend else None
        return Output(logits, attention, Memory(tf.zeros(()), source != PAD_ID), penalty)

    def output_bias(self) -> keras.Variable | None:
        """The model's one bias that is as long as the vocabulary, if it has just one."""
        size = (self.config.vocab_size,)
        found = [w for w in self.trainable_weights if w.shape == size and "bias" in w.name]
        return found[0] if len(found) == 1 else None

    def save(self, path: Path) -> None:
        """Only the weights: `build` makes the rest again."""
        self.plain.save_weights(path)

    def _penalty(self, decoder_input: Tensor) -> Tensor | None:
        """Regularisers and `add_loss`, once a target token, as `fit` adds them to a mean loss."""
        if not (losses := self.plain.losses):
            return None
        predicts = (decoder_input != PAD_ID) & (decoder_input != EOS_ID)
        tokens = tf.math.count_nonzero(predicts, axis=1, dtype=tf.float32)  # [batch]
        return tokens * sum(tf.reduce_sum(tf.cast(loss, tf.float32)) for loss in losses)


AnyTranslator = Translator | PlainTranslator


def has_steps(model: keras.Model) -> bool:
    return all(callable(getattr(model, name, None)) for name in ("initial_state", "step"))


def reseed(model: keras.Model, seed: Tensor) -> None:
    """Set the generator of each Keras layer that draws random numbers.

    Left alone, they would draw the same masks on every replica, and forget their place on resuming.
    """
    weights = {id(weight) for weight in model.weights}
    states = {id(each): each for each in model.variables if id(each) not in weights}
    for place, state in enumerate(states.values()):
        key = tf.random.stateless_uniform([2], fold(seed, place), 0, 2**30, tf.int32)
        state.value.assign(tf.cast(key, state.dtype))


def call_build(build: Callable[..., Any], config: BuildConfig) -> keras.Model:
    """What `build` returns. A subclassed model has no weights yet."""
    keywords = dict(config.model_extra or {})
    check_arguments(build, keywords)
    with at_the_users_line():
        model = build(config.vocab_size, **keywords)
    if not isinstance(model, keras.Model):
        found = "nothing" if model is None else f"a {type(model).__name__}"
        raise UserError(f"`build` returned {found}. It must return a keras.Model.")
    return model


def make_weights(model: keras.Model) -> None:
    """Keras layers make their weights when they are first called."""
    skip_symbolic_builds(model)
    with warnings.catch_warnings(action="ignore"):  # of masks and builds: the checks judge those
        first_call(model)


def skip_symbolic_builds(model: keras.Model) -> None:
    """Or Keras would trace each layer that has no `build`, once for every layer around it."""
    for layer in layers_of(model):
        if getattr(layer.build, "_is_default", False):
            layer.built = True


def layers_of(model: keras.Model) -> list[keras.Layer]:
    """The model itself, and its layers at every depth."""
    return model._flatten_layers()


@contextmanager
def without_cudnn(model: keras.Model) -> Iterator[None]:
    """Make stock LSTM and GRU layers use operations that a CPU has.

    If any GPU is visible they use cuDNN's, even under `tf.device("CPU")`.
    """
    kept = [(layer, layer.use_cudnn) for layer in layers_of(model) if hasattr(layer, "use_cudnn")]
    for layer, _ in kept:
        layer.use_cudnn = False
    try:
        yield
    finally:
        for layer, choice in kept:
            layer.use_cudnn = choice


def build_plain(build: Callable[..., Any], config: BuildConfig) -> PlainTranslator:
    model = call_build(build, config)
    with at_the_users_line():
        make_weights(model)
    return PlainTranslator(model, config)


def check_arguments(
    build: Callable[..., Any], keywords: Collection[str], other_settings: Collection[str] = ()
) -> None:
    """Refuse a keyword that `build` lacks. It may be a misspelling of one of `other_settings`."""
    signature = inspect.signature(build)
    names = list(signature.parameters)[1:]
    takes_any = any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())
    for key in keywords:
        if key not in names and not takes_any:
            own = f" `build` takes: {', '.join(names) or 'no keywords'}."
            raise UserError(f"{unknown_setting(key, [*names, *other_settings])}{own}")
    try:
        signature.bind(0, **dict.fromkeys(keywords))
    except TypeError as error:
        raise UserError(
            f"`build{signature}` cannot be called with the vocabulary's size alone: {error}. Write "
            "it as `def build(vocab_size, width=64)`, with a default for every other argument."
        ) from None
