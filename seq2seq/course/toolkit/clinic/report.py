"""The evidence about one run. It is measured in the same way whatever the run's loss is."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import sacrebleu
import tensorflow as tf

from seq2seq.course.toolkit.clinic.data import WordPair
from seq2seq.course.toolkit.clinic.trainer import Run, Trainer, inputs_of
from seq2seq.data.tokenizers import EOS_ID, PAD_ID
from seq2seq.evaluation.alignment import AttentionMap

EVALUATIONS = 5  # of the validation loss, during one training
SEARCHED_TWICE = 40  # sentences


class Example(NamedTuple):
    """One validation pair as words, with its padding, and what the model makes of it."""

    source: list[str]
    decoder_input: list[str]
    target: list[str]
    forced: list[str]  # the likeliest token at each position, with teacher forcing
    translation: list[str]  # from the run's own search


@dataclass(frozen=True, repr=False)
class Report:
    """Validation losses are the cross-entropy per real token. Shares are between 0 and 1."""

    name: str
    curves: dict[str, np.ndarray]  # each step's "loss", "gradient norm" and "update ratio"
    validation_curve: dict[int, float]  # by step
    training_loss: float  # the run's own, in the last tenth of the steps
    validation_loss: float
    loss_with_other_source: float
    loss_with_reversed_source: float
    accuracy: float  # with teacher forcing
    attention_on_padding: float
    bleu: float
    unseen_bleu: float  # on pairs that the run's code was never given
    length_ratio: float  # of the translations to the references
    ended: float  # the translations that have an end marker
    changed: float  # the translations that a second search writes differently
    typical_pair: WordPair  # from the batch with the median gradient norm
    extreme_pair: WordPair  # from the batch with the largest
    examples: list[Example]
    self_attention: AttentionMap  # these two are of the first example
    cross_attention: AttentionMap


def train_and_report(trainer: Trainer, run: Run, steps: int, batch_size: int) -> Report:
    data = trainer.data
    source, target = data.encode(data.validation)
    validation_curve = {}
    batches = trainer.batches(run, steps, batch_size)
    rows = []
    for step, row in enumerate(trainer.train(run, [data.encode(each) for each in batches]), 1):
        rows.append(row)
        if step == steps or step % max(1, steps // EVALUATIONS) == 0:
            validation_curve[step] = validation_loss(trainer, run, source, target)
    curves = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    settled = steps // 10  # the first gradients are large in every run
    by_norm = [batches[settled + i] for i in np.argsort(curves["gradient norm"][settled:])]
    typical, extreme = by_norm[len(by_norm) // 2], by_norm[-1]

    decoder_input = np.asarray(run.decoder_input(target))
    forced = trainer.logits(run, source, decoder_input).argmax(axis=-1)
    attention = trainer.model.attention_weights(inputs_of(run, source, decoder_input))
    on_target, on_source = (np.mean(each, axis=1) for each in attention)  # the mean of the heads
    on_padding = np.sum(on_source * (source == PAD_ID)[:, None, :], axis=-1)  # [batch, target]

    translations = trainer.translate(run, source)
    again = trainer.translate(run, source[:SEARCHED_TWICE])
    unseen_source, unseen_target = data.encode(data.unseen)
    lengths = np.maximum(np.sum(source != PAD_ID, axis=1), np.sum(target != PAD_ID, axis=1))
    shown = np.argsort(lengths, kind="stable")[len(source) // 3 :][:2]  # short ones have padding
    in_english = decoder_input, target, forced, translations
    examples = [
        Example(
            data.source_words.decode(source[row]),
            *(data.target_words.decode(ids[row]) for ids in in_english),
        )
        for row in shown
    ]
    first = examples[0]
    return Report(
        name=type(run).__name__,
        curves=curves,
        validation_curve=validation_curve,
        training_loss=float(curves["loss"][-max(1, settled) :].mean()),
        validation_loss=validation_curve[steps],
        loss_with_other_source=validation_loss(trainer, run, np.roll(source, 1, axis=0), target),
        loss_with_reversed_source=validation_loss(trainer, run, _reversed(source), target),
        accuracy=float(np.mean((forced == target)[target != PAD_ID])),
        attention_on_padding=float(np.mean(on_padding[target != PAD_ID])),
        bleu=_bleu(translations, target),
        unseen_bleu=_bleu(trainer.translate(run, unseen_source), unseen_target),
        length_ratio=sum(len(_words(each)) for each in translations) / np.sum(target > EOS_ID),
        ended=float(np.mean([EOS_ID in each for each in translations])),
        changed=float(np.mean([a != b for a, b in zip(translations, again, strict=False)])),
        typical_pair=typical[len(typical) // 2],
        extreme_pair=extreme[len(extreme) // 2],
        examples=examples,
        self_attention=AttentionMap(first.decoder_input, first.decoder_input, on_target[shown[0]]),
        cross_attention=AttentionMap(first.source, first.target, on_source[shown[0]]),
    )


def validation_loss(trainer: Trainer, run: Run, source: np.ndarray, target: np.ndarray) -> float:
    real = target != PAD_ID
    logits = trainer.logits(run, source, run.decoder_input(target))
    return float(
        np.mean(tf.nn.sparse_softmax_cross_entropy_with_logits(target[real], logits[real]))
    )


def _reversed(source: np.ndarray) -> np.ndarray:
    """Each sentence's words backwards. The end marker and the padding stay where they are."""
    backwards = source.copy()
    for row in backwards:
        row[row > EOS_ID] = row[row > EOS_ID][::-1]
    return backwards


def _words(ids: list[int]) -> list[int]:
    return [token for token in ids if token not in (PAD_ID, EOS_ID)]


def _bleu(translations: list[list[int]], target: np.ndarray) -> float:
    """Each id is one word, so the ids can be scored as they are."""
    ours = [" ".join(map(str, _words(each))) for each in translations]
    references = [" ".join(map(str, _words(each))) for each in target.tolist()]
    return sacrebleu.corpus_bleu(ours, [references], tokenize="none").score
