"""Probes and known mistakes of the three repairs."""

import numpy as np
import tensorflow as tf
from keras import ops

from . import mend_a, mend_b, mend_c
from .faulty_models import ModelA, ModelB, ModelC
from .probing import VOCABULARY, WIDTH, scramble, sentences


def probe_mended(mended, rng):
    """The logits at the real positions, with weights that follow from `rng`."""
    model, inputs = mended(VOCABULARY, WIDTH), (sentences(rng, 3, 5), sentences(rng, 4, 3))
    model.call(inputs)
    scramble(rng, *model.weights)
    return model, inputs, {"the logits": model.call(inputs)[inputs[1] != 0]}


@mend_a.probe
def _(answer, rng):
    return probe_mended(answer(ModelA), rng)[2]


def with_methods(model_class, **methods):
    return type("Changed", (model_class,), methods)


def triangle(tokens, k=0):
    return tf.constant(np.tri(tokens.shape[1], k=k, dtype=bool)[None])


@mend_a.mistake(
    "It behaves as before. What does `seq2seq check` observe, and where could that start?"
)
def a_unchanged(model_class):
    return model_class


@mend_a.mistake("Now no query may attend to any real word. What does True mean in `hidden`?")
def polarity_flipped(model_class):
    return with_methods(model_class, hidden=lambda *args: ~model_class.hidden(*args))


@mend_a.mistake("Your mask is True where a query may attend. What does `attend` do with it?")
def repaired_and_flipped(model_class):
    return polarity_flipped(mend_a(model_class))


@mend_a.mistake("You hide later positions of the source too. Which attention has `causal=True`?")
def always_causal(model_class):
    repaired = mend_a(model_class)
    return with_methods(repaired, hidden=lambda self, ids, _: repaired.hidden(self, ids, True))


@mend_a.mistake("Closer, but a query no longer sees its own position. Is that one later?")
def hides_itself(model_class):
    def hidden(self, tokens, causal):
        return ~triangle(tokens, -1) if causal else tf.equal(tokens, 0)[:, None]

    return with_methods(model_class, hidden=hidden)


@mend_a.alternative
def by_triangle(model_class):
    def hidden(self, tokens, causal):
        return ~triangle(tokens) if causal else model_class.hidden(self, tokens, False)

    return with_methods(model_class, hidden=hidden)


@mend_b.probe
def _(answer, rng):
    model, (source, target), seen = probe_mended(answer(ModelB), rng)
    state = model.initial_state(source)
    for t in range(3):
        seen[f"the logits of step {t}"], state = model.step(target[:, t], state)
    return seen


@mend_b.mistake("It behaves as before. Which method runs in a search, and never in training?")
def b_unchanged(model_class):
    return model_class


@mend_b.mistake("The steps are right, but now training can look ahead. Who else needed that mask?")
def training_loses_its_mask(model_class):
    def decode(self, y, history, state):
        y = self.norm(y + self.attentions[1](y, history))
        y = self.norm(y + self.attentions[2](y, state["memory"], attention_mask=state["real"]))
        return self.logits(y)

    return with_methods(model_class, decode=decode)


@mend_b.mistake("Now even the first step is wrong. Did the positions need to be changed?")
def starts_at_one(model_class):
    def initial_state(self, source):
        return model_class.initial_state(self, source) | {"start": 1}

    return with_methods(model_class, initial_state=initial_state)


@mend_b.alternative
def by_asking_with_every_query(model_class):
    def decode(self, y, history, state):
        return model_class.decode(self, history, history, state)

    return with_methods(model_class, decode=decode)


@mend_c.probe
def _(answer, rng):
    return probe_mended(answer(ModelC), rng)[2]


@mend_c.mistake(
    "It behaves as before. Follow one row of scores: what values can it take at each line?"
)
def c_unchanged(model_class):
    return model_class


@mend_c.mistake("The attention is sharp now, but too sharp. Was the scaling at fault?")
def scaling_removed(model_class):
    return with_methods(model_class, score=lambda self, q, k, _: q @ ops.swapaxes(k, 2, 3))


@mend_c.mistake("The scores are still all positive. What does the softmax do to them once more?")
def still_exponentiated(model_class):
    mended = mend_c(model_class)
    return with_methods(mended, score=lambda *args: tf.exp(mended.score(*args)))


@mend_c.alternative
def by_logarithm(model_class):
    return with_methods(model_class, score=lambda *args: tf.math.log(model_class.score(*args)))
