"""Scores of translations, and of a model's next token."""

from collections.abc import Callable, Sequence

import keras
import numpy as np
import tensorflow as tf
from sacrebleu.metrics import CHRF

from seq2seq.course.toolkit.training import to_ids
from seq2seq.data.corpus import Pair
from seq2seq.data.tokenizers import BOS_ID, PAD_ID, Tokenizer
from seq2seq.decoding.mbr import chrf_table
from seq2seq.evaluation.scores import corpus_scores


def bleu(translations: Sequence[str], references: Sequence[str]) -> float:
    """sacreBLEU's score, from 0 to 100. Lesson 6 explains it."""
    return corpus_scores(translations, references)["bleu"]


def chrf(translations: Sequence[str], references: Sequence[str]) -> float:
    """sacreBLEU's chrF, from 0 to 100. Lesson 6 explains it."""
    return CHRF().corpus_score(list(translations), [list(references)]).score


def sentence_chrf(translation: str, reference: str) -> float:
    """The chrF of one sentence."""
    return chrf([translation], [reference])


def chrf_among(texts: Sequence[str]) -> Callable[[str, str], float]:
    """`sentence_chrf` for any two of `texts`, but faster: it counts each text's n-grams once."""
    places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
    table = chrf_table(list(places)).tolist()
    return lambda translation, reference: table[places[translation]][places[reference]]


def next_token_accuracy(model: keras.Model, tokenizer: Tokenizer, pairs: Sequence[Pair]) -> float:
    """With teacher forcing, how often the likeliest token is the reference's, in per cent.

    The pairs form one batch, so give a few hundred at most.
    """
    source, target = (to_ids(tokenizer, side) for side in zip(*pairs, strict=True))
    decoder_input = np.insert(target[:, :-1], 0, BOS_ID, axis=1)
    logits = model((tf.constant(source), tf.constant(decoder_input)), training=False)
    is_correct = np.argmax(logits, axis=-1) == target  # [batch, target]
    return 100 * float(np.mean(is_correct[target != PAD_ID]))
