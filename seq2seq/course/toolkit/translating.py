"""Greedy translation with any Keras model that maps `(source, decoder_input)` to logits."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from seq2seq.course.toolkit.training import IDS, to_ids
from seq2seq.data.tokenizers import BOS_ID, EOS_ID, PAD_ID, Tokenizer


def translate(model: keras.Model, tokenizer: Tokenizer, sentences: Sequence[str]) -> list[str]:
    """Greedy decoding: write the likeliest next token, until that is the end marker."""
    translations: dict[str, str] = {}
    by_length = sorted(dict.fromkeys(sentences), key=len)
    for start in range(0, len(by_length), 100):
        batch = by_length[start : start + 100]
        written = _greedy(_next_token(model), to_ids(tokenizer, batch))
        translations |= dict(zip(batch, map(tokenizer.decode, written), strict=True))
    return [translations[sentence] for sentence in sentences]


def _greedy(next_token: Callable[..., Any], source: np.ndarray) -> np.ndarray:
    written = np.full((len(source), source.shape[1] * 3 // 2 + 5), PAD_ID, "int32")
    written[:, 0] = BOS_ID
    rows = np.arange(len(source))  # of the sentences that have not ended
    for t in range(1, written.shape[1]):
        written[rows, t] = next_token(source[rows], written[rows, :t])
        rows = rows[written[rows, t] != EOS_ID]
        if len(rows) == 0:
            break
    return written


@functools.lru_cache(maxsize=8)  # so that each model is traced only once
def _next_token(model: keras.Model) -> Callable[..., Any]:
    @tf.function(input_signature=[IDS, IDS], autograph=False)
    def next_token(source: tf.Tensor, written: tf.Tensor) -> tf.Tensor:
        logits = model((source, written), training=False)  # [batch, written, vocabulary]
        return tf.argmax(logits[:, -1], axis=-1)

    return next_token
