"""The check of a case. It calls the run's five parts on random inputs, and trains nothing.

The broken part must become sound, in any way. The other four must behave as they were handed out.
"""

from types import SimpleNamespace

import numpy as np
import tensorflow as tf

from seq2seq.course.exercises.findings import Finding

from . import healthy_run
from .changes import FAULTS, PARTS
from .healthy_run import BOS, EOS, PAD, HealthyRun

STEPS = 200  # of a run in the notebook
VOCABULARY = 12


def run_class(code):
    """The subclass of `HealthyRun` with this body."""
    namespace = dict(vars(healthy_run))
    exec(f"class Run(HealthyRun):\n{code}", namespace)
    return namespace["Run"]


def declare_checks(exercises, cases):
    for exercise, case in zip(exercises, cases, strict=True):
        _declare(exercise, case)


def _declare(exercise, case):
    handed_out, repaired = run_class(case.code()), run_class(case.code(case.broken.code))
    right = case.fault.name

    @exercise.probe
    def _(answer, rng):
        seen = {}
        for sentence, finding in _findings(answer(), handed_out(), case, _inputs(rng)):
            seen[sentence] = finding
            if not finding:
                break
        return seen

    @exercise.mistake("Copy one name from the table of faults, exactly as it is written there.")
    class not_in_the_list(repaired):
        def diagnosis(self):
            return "a bug"

    @exercise.mistake("The report rules this diagnosis out.")
    class wrong_diagnosis(repaired):
        def diagnosis(self):
            return next(name for name in FAULTS if name != right)

    @exercise.mistake("Change only the part that is broken. The other changes must stay.")
    class the_healthy_run(HealthyRun):
        def diagnosis(self):
            return right

    @exercise.mistake("The diagnosis is right, but the run is not repaired yet.")
    class not_repaired(handed_out):
        def diagnosis(self):
            return right

    @exercise.alternative
    class without_the_broken_change(run_class(case.code(""))):
        def diagnosis(self):
            return f" {right.upper()} "


def _findings(run, handed_out, case, given):
    name = str(run.diagnosis()).strip().lower()
    yield "the diagnosis is one of the table's names", Finding(name in FAULTS, f"It is {name!r}.")
    ruled_out = (
        f'With "{name}", {FAULTS[name].symptom}. The case as it was handed out does not show that.'
    )
    yield "the diagnosis fits the evidence", Finding(name == case.fault.name, ruled_out)

    others = [part for part in PARTS if part != case.broken.part]
    changed = [part for part in others if not _behave_alike(part, run, handed_out, given)]
    yield "only one part is changed", Finding(not changed, f"Also changed: {', '.join(changed)}.")

    behaviour, requirements = CHECKS[case.broken.part]
    unmet = next(
        (why for why, holds in requirements(behaviour(run, given), given) if not holds), ""
    )
    yield "the fault is gone", Finding(not unmet, unmet)


def _behave_alike(part, run, other, given):
    behaviour, _ = CHECKS[part]
    ours, theirs = vars(behaviour(run, given)), vars(behaviour(other, given))
    return all(_same(ours[name], theirs[name]) for name in ours)


def _same(first, second):
    if not isinstance(first, np.ndarray):
        return first == second
    return first.shape == second.shape and np.allclose(first, second, rtol=1e-4, atol=1e-7)


def _inputs(rng):
    def sentence(language):
        return tuple(f"{language}{n}" for n in rng.permutation(40)[: rng.integers(3, 13)])

    def padded_ids():
        ids = rng.integers(EOS + 1, VOCABULARY, (6, 12)).astype("int32")
        for row, length in zip(ids, rng.permutation([2, 4, 6, 8, 10, 11]), strict=True):
            row[length], row[length + 1 :] = EOS, PAD
        return ids

    written = rng.integers(EOS + 1, VOCABULARY - 4, (300, 4))
    written[:, 0] = BOS
    return SimpleNamespace(
        good_pairs=[(sentence("f"), sentence("e")) for _ in range(400)],
        broken_pairs=[(sentence("f"), (f"e{n}",) * 12) for n in range(20)],
        validation=[(sentence("f"), sentence("e")) for _ in range(60)],
        source=padded_ids(),
        target=padded_ids(),
        logits=rng.normal(0, 3, (6, 12, VOCABULARY)).astype("float32"),
        written=written,
        close_logits=rng.normal(size=(300, 4, VOCABULARY)),
        # For each position, a token that is not yet written. It will be far ahead of the others.
        clear_best=rng.choice([EOS, *range(VOCABULARY - 4, VOCABULARY)], (300, 4)),
    )


# For each part: what it does with the inputs, and what must be true of that.


def _data(run, given):
    kept = [pair for pair in given.good_pairs + given.broken_pairs if run.keep(*pair)]
    pairs = run.training_pairs(kept, list(given.validation))
    return SimpleNamespace(
        pairs=[(tuple(french), tuple(english)) for french, english in pairs],
        decoder_input=np.asarray(run.decoder_input(given.target.copy())),
    )


def _sound_data(seen, given):
    pairs, real = set(seen.pairs), given.target != PAD
    yield "Training still gets pairs from broken pages.", not pairs & set(given.broken_pairs)
    yield "Training still gets validation pairs.", not pairs & set(given.validation)
    yield "Some sentences have the translation of another.", pairs <= set(given.good_pairs)
    yield "Training gets too few of the good pairs.", len(pairs) > 0.4 * len(given.good_pairs)
    yield (
        "The decoder's input must have the target's shape.",
        seen.decoder_input.shape == real.shape,
    )
    shifted = HealthyRun().decoder_input(given.target)
    yield (
        "The decoder's input must be <s>, and then the target.",
        np.array_equal(seen.decoder_input[real], shifted[real]),
    )


def _model(run, given):
    return SimpleNamespace(
        source_mask=np.asarray(run.source_mask(given.source.copy()), bool),
        target_mask=np.asarray(run.target_mask(12), bool),
        positions=np.asarray(run.positions(40, 48), float),
    )


def _sound_model(seen, given):
    shapes = seen.source_mask.shape, seen.target_mask.shape, seen.positions.shape
    yield "A shape differs from the healthy run's.", shapes == ((6, 12), (12, 12), (40, 48))
    yield "Attention can still read padding.", not seen.source_mask[given.source == PAD].any()
    yield "Some words of the source are hidden.", seen.source_mask[given.source > EOS].all()
    yield "A target position can still read a later one.", not np.triu(seen.target_mask, 1).any()
    yield "A target position cannot read itself.", np.diag(seen.target_mask).all()
    yield "A target position cannot read the one before it.", np.diag(seen.target_mask, -1).all()
    distances = np.linalg.norm(seen.positions[:13, None] - seen.positions[:13], axis=-1)
    yield (
        "Two positions have almost the same vector.",
        distances[np.triu_indices(13, 1)].min() > 0.5,
    )
    yield "The positions are so large that they hide the words.", np.abs(seen.positions).max() < 4


def _loss(run, given):
    logits = tf.constant(given.logits)
    with tf.GradientTape() as tape:
        tape.watch(logits)
        loss = tf.convert_to_tensor(run.loss(logits, given.target.copy()))
    gradient = tape.gradient(loss, logits, unconnected_gradients="zero")
    return SimpleNamespace(loss=loss.numpy()[None], gradient=tf.convert_to_tensor(gradient).numpy())


def _sound_loss(seen, given):
    learns = np.abs(seen.gradient).max(axis=-1) > 0  # [batch, time]
    real = given.target != PAD
    yield "The loss must be one number.", seen.loss.shape == (1,)
    yield "The logits at padding still get a gradient.", not learns[~real].any()
    yield "The logits at the end marker get no gradient.", learns[given.target == EOS].any()
    yield "The logits at many words get no gradient.", learns[real].mean() > 0.9
    expected = (tf.nn.softmax(given.logits).numpy() - np.eye(VOCABULARY)[given.target])[real]
    found = seen.gradient[real]
    cosine = np.sum(found * expected) / np.linalg.norm(found) / np.linalg.norm(expected)
    yield "The gradient is far from that of the logits' cross-entropy.", cosine > 0.85


def _optimiser(run, given):
    rates = [float(run.rate(step, STEPS)) for step in range(1, STEPS + 1)]
    return SimpleNamespace(rates=np.array(rates))


def _sound_optimiser(seen, given):
    """The limits come from training the clinic's model. test_21.py trains with rates near them."""
    highest = np.interp(np.arange(1, STEPS + 1), [0, 8, 40, 100], [0.006, 0.0081, 0.009, 0.016])
    yield "A rate is negative.", seen.rates.min() >= 0
    yield "The peak rate is too high for this model.", seen.rates.max() <= 0.016
    yield "The warm-up is too short for this peak rate.", np.all(seen.rates <= highest)
    yield "The rate is too low in the second half.", seen.rates[STEPS // 2 :].mean() > 0.0012
    yield "The rate is too low for a run of this length.", seen.rates.mean() > 0.0015


def _search(run, given):
    modes = set()

    def next_token(logits):
        def logits_of(written, training):
            modes.add(bool(training))
            return logits[:, : np.shape(written)[1]].copy()

        return np.asarray(run.next_token(logits_of, given.written.copy()))

    return SimpleNamespace(
        close_choice=next_token(given.close_logits),
        clear_choice=next_token(given.close_logits + 20 * np.eye(VOCABULARY)[given.clear_best]),
        modes=modes,
        limits=np.array([float(run.length_limit(length)) for length in range(1, 13)]),
    )


def _sound_search(seen, given):
    room = seen.limits - np.arange(1, 13)  # beyond the source's length
    yield "The search still calls the model with dropout.", True not in seen.modes
    yield (
        "The search does not write the likeliest next token.",
        np.array_equal(seen.clear_choice, given.clear_best[:, -1]),
    )
    yield "The limit still cuts many translations short.", room.min() >= 0 and room[7:].min() >= 2


CHECKS = {
    "data": (_data, _sound_data),
    "model": (_model, _sound_model),
    "loss": (_loss, _sound_loss),
    "optimiser": (_optimiser, _sound_optimiser),
    "search": (_search, _sound_search),
}
