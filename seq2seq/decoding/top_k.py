"""The k likeliest tokens of a large vocabulary, without ranking all of it."""

import tensorflow as tf

GROUP_SIZES = range(24, 65)


def top_k(scores: tf.Tensor, k: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """`tf.math.top_k` of [rows, vocabulary] scores: the values and their indices, [rows, k].

    A maximum is vectorised and a ranking is not. So cut the vocabulary into groups and rank their
    maxima: the k best tokens can only lie in the k best groups.
    """
    vocabulary = scores.shape[1]
    size = min(GROUP_SIZES, key=lambda size: -vocabulary % size)
    if padding := -vocabulary % size:
        scores = tf.pad(scores, [[0, 0], [0, padding]], constant_values=-float("inf"))
    count = (vocabulary + padding) // size
    groups = tf.reshape(scores, [-1, count, size])
    best = tf.math.top_k(tf.reduce_max(groups, axis=2), tf.minimum(k, count)).indices
    best = tf.sort(best)  # in the vocabulary's order, so that the padding loses every tie
    candidates = tf.gather(groups, best, batch_dims=1)  # [rows, k, size]
    values, places = tf.math.top_k(tf.reshape(candidates, [tf.shape(scores)[0], -1]), k)
    return values, tf.gather(best, places // size, batch_dims=1) * size + places % size
