"""The answers to lesson 21's cases. If you are a student, stop reading here.

A case is the healthy run with one change in each of its five parts. Every change is harmless as it
is written here. In one of the five, a fault's wrong text replaces the right text.

Handouts store only the number of their draw, so never edit, remove or reorder a change. A new one
goes at the end of `CHANGES`, where no released draw looks.
"""

from typing import NamedTuple

PARTS = ("data", "model", "loss", "optimiser", "search")


class Fault(NamedTuple):
    name: str  # the diagnosis
    right: str
    wrong: str
    symptom: str  # what the report would show. No other fault shows it: test_21.py tests that


class Change(NamedTuple):
    part: str
    code: str  # methods or settings of a subclass of `HealthyRun`
    fault: Fault | None = None


DATA = [
    Change(
        "data",
        """
        def training_pairs(self, pairs, validation):
            french = [fr for fr, en in pairs if len(fr) < 12]
            english = [en for fr, en in pairs if len(fr) < 12]
            return list(zip(french, english, strict=False))
        """,
        Fault(
            "misaligned pairs",
            right="[en for fr, en in pairs if len(fr) < 12]",
            wrong="[en for fr, en in pairs if len(en) < 12]",
            symptom="both training pairs would be two good sentences with different meanings",
        ),
    ),
    Change(
        "data",
        """
        def training_pairs(self, pairs, validation):
            words = {word for french, _ in validation for word in french}
            similar = [pair for pair in pairs if words >= set(pair[0])]
            return pairs + 8 * similar[:150]
        """,
        Fault(
            "validation leak",
            right="for pair in pairs",
            wrong="for pair in validation + pairs",
            symptom="BLEU would be over 15 higher on the validation pairs than on unseen pairs",
        ),
    ),
    Change(
        "data",
        """
        def decoder_input(self, target):
            ids = np.insert(target, 0, BOS, axis=1)
            return ids[:, : target.shape[1]]
        """,
        Fault(
            "no shift",
            right=": target.shape[1]]",
            wrong="-target.shape[1] :]",
            symptom="the rows `decoder input` and `target` would be the same",
        ),
    ),
    Change(
        "data",
        """
        def keep(self, french, english):
            return len(set(english)) > 2 and len(french) < 2 * len(english)
        """,
        Fault(
            "poisoned batches",
            right="set(english)",
            wrong="set(french)",
            symptom="the pair from the batch with the largest gradient norm would be nonsense",
        ),
    ),
    Change(
        "data",
        """
        def training_pairs(self, pairs, validation):
            held_out = len(pairs) // 40
            return pairs[held_out:]
        """,
        Fault(
            "too little data",
            right="[held_out:]",
            wrong="[:held_out]",
            symptom="the training loss would end near 0, and the validation loss far above it",
        ),
    ),
]

MODEL = [
    Change(
        "model",
        """
        def target_mask(self, length):
            distance = np.arange(1, length + 1)[:, None] - np.arange(length)
            return (distance > 0) & (distance < 9)
        """,
        Fault(
            "sees the future",
            right="distance > 0",
            wrong="distance >= 0",
            symptom="the decoder's self-attention would have weight above its diagonal",
        ),
    ),
    Change(
        "model",
        """
        def source_mask(self, source):
            lengths = np.sum(source > PAD, axis=1, keepdims=True)
            return np.arange(source.shape[1]) < lengths
        """,
        Fault(
            "attends to padding",
            right="source > PAD",
            wrong="source >= PAD",
            symptom="the cross-attention on padding would be above 0%",
        ),
    ),
    Change(
        "model",
        """
        def positions(self, length, d_model):
            angles = np.outer(np.arange(length) / 100, np.geomspace(1, 100, d_model // 2))
            return np.hstack([np.sin(angles), np.cos(angles)])
        """,
        Fault(
            "no positions",
            right="/ 100",
            wrong="// 100",
            symptom="another source would raise the loss, but reversing the source would leave it "
            "exactly the same",
        ),
    ),
    Change(
        "model",
        """
        def source_mask(self, source):
            return ~np.isin(source, [PAD, BOS, EOS])
        """,
    ),
    Change(
        "model",
        """
        def positions(self, length, d_model):
            return 0.8 * toolkit.sinusoids(length + 5, d_model)[5:]
        """,
    ),
]

LOSS = [
    Change(
        "loss",
        """
        def loss(self, logits, target):
            losses = ops.sparse_categorical_crossentropy(target, logits, from_logits=True)
            return ops.average(losses, weights=np.where(target == EOS, 1.5, target != PAD))
        """,
        Fault(
            "padding in the loss",
            right="target != PAD",
            wrong="target != BOS",
            symptom="the row `teacher forcing` would have <pad> where the target has it",
        ),
    ),
    Change(
        "loss",
        """
        def loss(self, logits, target):
            real = target != PAD
            scores = ops.log_softmax(1.1 * logits)[real]
            return ops.mean(ops.sparse_categorical_crossentropy(target[real], scores, True))
        """,
        Fault(
            "softmax twice",
            right="log_softmax",
            wrong="softmax",
            symptom="the training loss could never fall more than 1 below its first value",
        ),
    ),
    Change(
        "loss",
        """
        def loss(self, logits, target):
            logits, target = logits[target >= EOS], target[target >= EOS]
            losses = ops.sparse_categorical_crossentropy(target, logits, from_logits=True)
            return ops.mean(losses) + 0.002 * ops.mean(ops.square(logits))
        """,
        Fault(
            "end marker not trained",
            right=">= EOS",
            wrong="> EOS",
            symptom="the accuracy would be over 35%, and yet `teacher forcing` would have no </s>",
        ),
    ),
    Change(
        "loss",
        """
        def loss(self, logits, target):
            uniform = -ops.mean(ops.log_softmax(logits), axis=-1)
            return 0.97 * super().loss(logits, target) + 0.03 * ops.mean(uniform[target != PAD])
        """,
    ),
    Change(
        "loss",
        """
        def loss(self, logits, target):
            losses = ops.sparse_categorical_crossentropy(target, logits, from_logits=True)
            return ops.average(losses, weights=np.sign(target) * 0.98 ** np.arange(target.shape[1]))
        """,
    ),
]

OPTIMISER = [
    Change(
        "optimiser",
        """
        def rate(self, step, steps):
            return 0.06 * min(step**-0.5, step * 60**-1.5)
        """,
        Fault(
            "rate too high",
            right="0.06",
            wrong="0.9",
            symptom="the update ratio would climb from its first value to over 0.05",
        ),
    ),
    Change(
        "optimiser",
        """
        peak_rate, warmup = 0.011, 0.45

        def rate(self, step, steps):
            return self.peak_rate * min(step / steps / self.warmup, 1, 2 - 2 * step / steps)
        """,
        Fault(
            "no warm-up",
            right="step / steps / self.warmup",
            wrong="step / self.warmup",
            symptom="the update ratio would be at its highest in the very first step",
        ),
    ),
    Change(
        "optimiser",
        """
        def rate(self, step, steps):
            return 0.008 * min(step / 50, 0.995 ** (step - 50))
        """,
        Fault(
            "rate decays too soon",
            right="0.995",
            wrong="0.85",
            symptom="the update ratio would stay below 0.0001 for the whole second half of the run",
        ),
    ),
    Change(
        "optimiser",
        """
        def rate(self, step, steps):
            return 0.008 * np.sin(np.pi * step / (steps + 1))
        """,
    ),
    Change(
        "optimiser",
        """
        peak_rate, warmup = 0.009, 0.6
        """,
    ),
]

SEARCH = [
    Change(
        "search",
        """
        def next_token(self, logits_of, written):
            logits = logits_of(written, False)[:, -1, EOS:]
            return EOS + logits.argmax(axis=-1)
        """,
        Fault(
            "dropout left on",
            right="False",
            wrong="True",
            symptom="some translations would change on a second try",
        ),
    ),
    Change(
        "search",
        """
        def length_limit(self, source_length):
            return round(source_length / 0.6)
        """,
        Fault(
            "length limit too low",
            right="/ 0.6",
            wrong="* 0.6",
            symptom="the translations would be too short, and most would stop without </s>",
        ),
    ),
    Change(
        "search",
        """
        def next_token(self, logits_of, written):
            latest = np.sum(written != PAD, axis=1) - 1
            return logits_of(written, False)[np.arange(len(written)), latest].argmax(axis=-1)
        """,
        Fault(
            "reads the wrong position",
            right="np.sum(written != PAD, axis=1) - 1",
            wrong="np.argmax(written != PAD, axis=1)",
            symptom="the accuracy would be near the healthy run's, and yet free decoding would "
            "repeat one word from the start",
        ),
    ),
    Change(
        "search",
        """
        def next_token(self, logits_of, written):
            logits = logits_of(written, False)[:, -1]
            logits[np.arange(len(written)), written[:, -1]] -= 2
            return logits.argmax(axis=-1)
        """,
    ),
    Change(
        "search",
        """
        def length_limit(self, source_length):
            return min(source_length + 6, 30)
        """,
    ),
]

CHANGES = [*DATA, *MODEL, *LOSS, *OPTIMISER, *SEARCH]
FAULTS = {change.fault.name: change.fault for change in CHANGES if change.fault}
