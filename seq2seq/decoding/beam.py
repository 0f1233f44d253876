"""Beam search, batched, for any decoder (Sutskever et al. 2014, 3.2; Wu et al. 2016, section 7).

Each sentence has `width` slots. At every position the open hypotheses are extended by one token
and the likeliest extensions take the open slots. A hypothesis that ends keeps its slot for good,
so the beam narrows, a beam of one is greedy, and the final beam is the n-best list. Finished
hypotheses are ranked by GNMT's score (penalties.py).

The decoder sees the hypotheses as one flat batch: row = sentence * width + slot.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from seq2seq.data.tokenizers import BOS_ID, EOS_ID, PAD_ID
from seq2seq.decoding.loop import NEVER_EMITTED, map_tensors, next_log_probs, repeat_while
from seq2seq.decoding.top_k import top_k
from seq2seq.models.translator import Translator

INFINITY = float("inf")

CoveragePenalty = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]  # coverage, mask -> [rows]


class Hypotheses(NamedTuple):
    """Translations, whole or begun. An empty slot has a log-probability of minus infinity."""

    tokens: tf.Tensor  # [sentences, width, time], padded
    log_prob: tf.Tensor  # [sentences, width]
    score: tf.Tensor  # [sentences, width], minus infinity until the hypothesis ends

    @property
    def finished(self) -> tf.Tensor:
        return self.score > -INFINITY


class Search(NamedTuple):
    """What the loop carries. Only `results` still holds the sentences that are done."""

    position: tf.Tensor  # []
    sentences: tf.Tensor  # [sentences], their places in the batch
    beam: Hypotheses
    last: tf.Tensor  # [rows], the token to feed the decoder
    coverage: tf.Tensor  # [rows, source], attention summed over the target so far
    state: dict[str, Any]
    results: Hypotheses


def beam_search(
    model: Translator,
    source: tf.Tensor,
    limits: tf.Tensor,
    width: tf.Tensor,
    n_best: tf.Tensor,
    length_penalties: tf.Tensor,
    coverage_penalty: CoveragePenalty | None = None,
    banned: Sequence[int] = NEVER_EMITTED,
    watch: Callable[[Hypotheses], None] | None = None,
) -> Hypotheses:
    """The `n_best` translations of each row of `source`, best first.

    Args:
        source: [batch, source] padded ids.
        limits: [batch], the length at which a hypothesis is made to end.
        length_penalties: the positive divisor for each length: 1, 2, ... up to the largest limit.
        coverage_penalty: never positive, or the search may stop too early.
        watch: called with the beam after every step.
    """

    def extend(search: Search) -> Search:
        position, length = search.position, search.position + 1
        limit = tf.gather(limits, search.sentences)
        logits, state, attention = model.decoder.step(search.last, search.state)
        log_probs = next_log_probs(logits, position, banned)  # [rows, vocabulary]
        parents, token, log_prob = best_extensions(search.beam, log_probs, length >= limit)
        rows = flat_rows(parents)

        score = log_prob / length_penalties[position]
        coverage = search.coverage
        if coverage_penalty is not None:
            coverage = tf.gather(coverage + source_attention(attention), rows)
            mask = tf.not_equal(tf.gather(source, tf.repeat(search.sentences, width)), PAD_ID)
            score += tf.reshape(coverage_penalty(coverage, mask), tf.shape(score))
        beam = append(search.beam, parents, token, log_prob, score, position)
        if watch is not None:
            watch(beam)

        results = record(search.results, search.sentences, beam)
        undecided = can_improve(beam, n_best, largest_penalty(length_penalties, length, limit))
        last = tf.reshape(token, [-1])
        following = Search(length, search.sentences, beam, last, coverage, state, results)
        return carry_on(following, rows, undecided)

    start = begin(model, source, width, tf.reduce_max(limits))
    results = repeat_while(lambda search: tf.size(search.sentences) > 0, extend, start).results
    best = tf.math.top_k(results.score, n_best).indices  # [batch, n_best]
    return map_tensors(lambda field: tf.gather(field, best, batch_dims=1), results)


def begin(model: Translator, source: tf.Tensor, width: tf.Tensor, time: tf.Tensor) -> Search:
    """Encode once. Only slot 0 is filled: identical hypotheses would pick identical tokens."""
    batch, source_length = tf.shape(source)[0], tf.shape(source)[1]
    state = model.decoder.initial_state(model.encoder(source))
    beam = Hypotheses(
        tokens=tf.zeros([batch, width, time], tf.int32),
        log_prob=tf.one_hot(tf.zeros([batch], tf.int32), width, 0.0, -INFINITY),
        score=tf.fill([batch, width], -INFINITY),
    )
    sentence_of_row = tf.range(batch * width) // width
    return Search(
        position=tf.constant(0),
        sentences=tf.range(batch),
        beam=beam,
        last=tf.fill([batch * width], BOS_ID),
        coverage=tf.zeros([batch * width, source_length]),
        state=take(state, sentence_of_row),
        results=beam,
    )


def best_extensions(
    beam: Hypotheses, log_probs: tf.Tensor, must_end: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Fill each slot: its parent's slot, next token and log-probability, [sentences, width]."""
    sentences, width = tf.shape(beam.score)[0], tf.shape(beam.score)[1]
    # No parent can have more than `width` children, so look only at that many of its tokens.
    children = tf.minimum(width, tf.shape(log_probs)[1])
    gain, token = (tf.reshape(x, [sentences, width, children]) for x in top_k(log_probs, children))

    # At its limit a hypothesis has one child, the end marker; once finished it has one, itself.
    only_child = tf.one_hot(0, children, 0.0, -INFINITY)
    must_end, finished = must_end[:, None, None], beam.finished[:, :, None]
    end_gain = tf.reshape(log_probs[:, EOS_ID], [sentences, width, 1])
    gain = tf.where(finished, only_child, tf.where(must_end, end_gain + only_child, gain))
    token = tf.where(finished, PAD_ID, tf.where(must_end, EOS_ID, token))

    log_prob = beam.log_prob[:, :, None] + gain  # [sentences, width, children]
    priority = tf.where(finished & (gain > -INFINITY), INFINITY, log_prob)
    chosen = tf.math.top_k(tf.reshape(priority, [sentences, -1]), width).indices

    def pick(candidates: tf.Tensor) -> tf.Tensor:
        return tf.gather(tf.reshape(candidates, [sentences, -1]), chosen, batch_dims=1)

    return chosen // children, pick(token), pick(log_prob)


def append(
    beam: Hypotheses,
    parents: tf.Tensor,
    token: tf.Tensor,
    log_prob: tf.Tensor,
    score: tf.Tensor,
    position: tf.Tensor,
) -> Hypotheses:
    """Write each token after its parent's, and give the hypotheses that end here their score."""
    parent = map_tensors(lambda field: tf.gather(field, parents, batch_dims=1), beam)
    here = tf.one_hot(position, tf.shape(beam.tokens)[2], dtype=tf.int32)  # [time]
    score = tf.where(tf.equal(token, EOS_ID), score, parent.score)
    score = tf.where(log_prob > -INFINITY, score, -INFINITY)
    return Hypotheses(parent.tokens + token[:, :, None] * here, log_prob, score)


def can_improve(beam: Hypotheses, n_best: tf.Tensor, penalty: tf.Tensor) -> tf.Tensor:
    """Whether an open hypothesis could still enter the n-best list: [sentences].

    More tokens only lower a log-probability, and the coverage penalty is at best zero. So no
    hypothesis will outscore its present log-probability over the largest length `penalty` ahead.
    """
    best_open = tf.reduce_max(tf.where(beam.finished, -INFINITY, beam.log_prob), axis=1)
    to_beat = tf.math.top_k(beam.score, n_best).values[:, -1]
    return best_open / penalty > to_beat


def largest_penalty(penalties: tf.Tensor, length: tf.Tensor, limit: tf.Tensor) -> tf.Tensor:
    """The largest length penalty from `length` to each sentence's `limit`: [sentences]."""
    lengths = tf.range(1, tf.size(penalties) + 1)
    ahead = (lengths >= length) & (lengths <= limit[:, None])  # [sentences, lengths]
    return tf.reduce_max(tf.where(ahead, penalties, 0.0), axis=1)


def carry_on(search: Search, parent_rows: tf.Tensor, undecided: tf.Tensor) -> Search:
    """Give each hypothesis its parent's state, and drop the sentences that are decided."""
    kept = tf.where(undecided)[:, 0]
    kept_rows = tf.where(tf.repeat(undecided, tf.shape(search.beam.score)[1]))[:, 0]
    state = dict(search.state)
    # A sentence's hypotheses share one memory, the largest part of the state: never reorder it.
    memory = state.pop("memory")
    state = take(state, tf.gather(parent_rows, kept_rows))
    state["memory"] = tf.cond(
        tf.reduce_all(undecided), lambda: memory, lambda: take(memory, kept_rows)
    )
    return search._replace(
        sentences=take(search.sentences, kept),
        beam=take(search.beam, kept),
        last=take(search.last, kept_rows),
        coverage=take(search.coverage, kept_rows),
        state=state,
    )


def record(results: Hypotheses, sentences: tf.Tensor, beam: Hypotheses) -> Hypotheses:
    """Copy the beam to its sentences' places in the whole batch."""
    return tf.nest.map_structure(
        lambda old, new: tf.tensor_scatter_nd_update(old, sentences[:, None], new), results, beam
    )


def source_attention(attention: tf.Tensor) -> tf.Tensor:
    """[rows, layers, heads, source] -> [rows, source]: the top layer's mean over heads."""
    return tf.reduce_mean(tf.cast(attention[:, -1], tf.float32), axis=1)


def flat_rows(slots: tf.Tensor) -> tf.Tensor:
    """[sentences, width] slots -> [rows] of the decoder's batch."""
    sentences, width = tf.shape(slots)[0], tf.shape(slots)[1]
    return tf.reshape(slots + width * tf.range(sentences)[:, None], [-1])


def take(nest: Any, rows: tf.Tensor) -> Any:
    """Select rows of every tensor in a nest."""
    return map_tensors(lambda tensor: tf.gather(tensor, rows), nest)
