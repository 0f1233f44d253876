"""The run that works. The notebook shows it, and every case inherits from it."""

import numpy as np
from keras import ops

from seq2seq.course import toolkit

PAD, BOS, EOS = 0, 2, 3


class HealthyRun:
    """The five parts of a run that works."""

    # 1. Data. A sentence is a tuple of words, and a batch holds their ids, [batch, time].
    def keep(self, french, english):
        return len(set(english)) > len(english) / 2

    def training_pairs(self, pairs, validation):
        return pairs

    def decoder_input(self, target):
        return np.insert(target[:, :-1], 0, BOS, axis=1)

    # 2. Model. A mask is True where attention may look.
    def source_mask(self, source):
        return source != PAD  # [batch, source]

    def target_mask(self, length):
        return np.tri(length, dtype=bool)  # [query, key]

    def positions(self, length, d_model):
        return toolkit.sinusoids(length, d_model)  # [length, d_model]

    # 3. Loss. The logits are [batch, time, vocabulary].
    def loss(self, logits, target):
        losses = ops.sparse_categorical_crossentropy(target, logits, from_logits=True)
        return ops.mean(losses[target != PAD])

    # 4. Optimiser: the learning rate of Adam. The first step is 1.
    # `warmup` is a share of all the steps.
    peak_rate, warmup = 0.008, 0.3

    def rate(self, step, steps):
        return np.interp(step / steps, [0, self.warmup, 1], [0, self.peak_rate, 0])

    # 5. Search. `logits_of(written, training)` gives [batch, time, vocabulary], in NumPy.
    def next_token(self, logits_of, written):
        return logits_of(written, False)[:, -1].argmax(axis=-1)

    def length_limit(self, source_length):
        return 2 * source_length
