"""Exercises of lesson 17: sampling, minimum Bayes risk, ensembles, quantisation, and metrics."""

from collections import Counter

import numpy as np
import tensorflow as tf
from keras import ops

from seq2seq.course import exercise, normal
from seq2seq.course.model_probes import until_false


def log_softmax(logits):
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def shares(weights):
    return weights / weights.sum(axis=-1, keepdims=True)


@exercise(
    points=1,
    tolerance=1e-3,
    hints=[
        "Divide first, then take the softmax of each row.",
        "A logit of 20 at a temperature of 0.01 is 2000, and exp(2000) overflows. Subtracting one "
        "number from a whole row does not change its softmax. Which number is safest?",
    ],
)
def tempered_softmax(logits, temperature):
    """The probability of each next token, at a temperature.

    logits       [rows, vocabulary], NumPy, between -100 and 100; -inf at a forbidden token
    temperature  a number from 0.01 to 100
    returns      [rows, vocabulary]; each row sums to 1, and a forbidden token has 0
    """
    scaled = logits / temperature
    weights = np.exp(scaled - scaled.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


@tempered_softmax.probe
def _(answer, rng):
    logits = rng.normal(size=(3, 5)) * 2
    mild = np.asarray(answer(logits.copy(), 0.5))
    far_apart = logits + np.array([[80], [0], [-80]])
    forbidden = np.where(np.arange(5) == np.array([[0], [4], [2]]), -np.inf, logits)
    return {
        "the sum of each row": mild.sum(axis=-1),
        "the probabilities at a temperature of 0.5": mild,
        "the probabilities at a temperature of 3": answer(logits.copy(), 3.0),
        "the probabilities with forbidden tokens": answer(forbidden, 2.0),
        "the probabilities at 0.01, with rows near 80, 0 and -80": answer(far_apart, 0.01),
    }


@tempered_softmax.mistake("A high temperature should flatten. Does it multiply, or divide?")
def multiplies(logits, temperature):
    return tempered_softmax(logits, 1 / temperature)


@tempered_softmax.mistake(
    "You divide the probabilities, so the rows no longer sum to 1. What does the temperature "
    "divide?"
)
def divides_probabilities(logits, temperature):
    return tempered_softmax(logits, 1) / temperature


@tempered_softmax.mistake(
    "Your temperature cancels: it divides every exponential, and so their sum too. Is it inside "
    "the `exp`?"
)
def cancels(logits, temperature):
    return tempered_softmax(logits, 1)


@tempered_softmax.mistake(
    "Right, until the temperature is low: then `exp` overflows. What can you subtract from a row "
    "without changing its softmax?"
)
def overflows(logits, temperature):
    return shares(np.exp(logits / temperature))


@tempered_softmax.mistake(
    "You subtract the maximum of the whole batch, so a low row becomes 0 / 0. Whose maximum should "
    "each row lose?"
)
def one_maximum(logits, temperature):
    return shares(np.exp((logits - logits.max()) / temperature))


@tempered_softmax.mistake("Your columns sum to 1, not your rows. Which axis is the vocabulary?")
def down_the_columns(logits, temperature):
    return tempered_softmax(logits.T, temperature).T


@tempered_softmax.mistake("These are log-probabilities. What does the docstring ask for?")
def logarithms(logits, temperature):
    return log_softmax(logits / temperature)


@tempered_softmax.alternative
def tempered_with_ops(logits, temperature):
    return ops.softmax(ops.cast(logits, "float32") / temperature)


@exercise(
    points=2,
    library=["nucleus"],
    banned=["TopPSampler"],
    hints=[
        "Sort each row from likeliest to least likely, and take the running total (`np.cumsum`).",
        "A token stays if the total of the tokens *before* it is still short of `top_p`.",
        "You need not undo the sort. Find the smallest probability that stays in each row, and "
        "compare the unsorted row with that.",
    ],
)
def top_p_filter(probs, top_p):
    """Keep the fewest tokens whose probabilities add up to `top_p` or more, and rescale them.

    The others get 0, and every token stays in its column. You may assume that no two tokens of a
    row tie, except at 0. Do not loop over the vocabulary, or use keras-nlp's TopPSampler.

    probs    [rows, vocabulary], NumPy; each row sums to 1
    top_p    a number above 0 and below 1
    returns  [rows, vocabulary]; each row sums to 1
    """
    ranked = -np.sort(-probs, axis=1)  # likeliest first
    before = np.cumsum(ranked, axis=1) - ranked
    least = np.where(before < top_p, ranked, np.inf).min(axis=1, keepdims=True)
    kept = np.where(probs >= least, probs, 0)
    return kept / kept.sum(axis=1, keepdims=True)


@top_p_filter.probe
def _(answer, rng):
    ranked = np.array(
        [
            [0.26, 0.22, 0.18, 0.16, 0.11, 0.07],  # a flat row needs four tokens
            [0.91, 0.04, 0.025, 0.015, 0.01, 0],  # a peaked one, a single token
            [0.45, 0.40, 0.08, 0.04, 0.02, 0.01],
        ]
    )
    cycle = rng.permutation(6)
    places = np.roll(cycle, 1)[np.argsort(cycle)]  # of each rank; doing it twice does not undo it
    probs, exact = np.zeros((3, 6)), np.zeros((1, 6))
    probs[:, places] = shares(ranked * rng.uniform(0.98, 1.02, ranked.shape))
    probs[2, places] = np.roll(probs[2, places], 1)
    exact[0, places] = np.array([8, 4, 3, 1, 0, 0]) / 16
    filtered = np.asarray(answer(probs.copy(), 0.75))
    return {
        "how many tokens each row keeps": (filtered > 0).sum(axis=-1),
        "the sum of each row": filtered.sum(axis=-1),
        "the probabilities": filtered,
        "the probabilities when two tokens add up to exactly top_p": answer(exact, 0.75),
        "the probabilities for a top_p of 0.01": answer(probs.copy(), 0.01),
    }


def likeliest(probs, counts):
    """`probs` with only each row's `counts` likeliest tokens left, rescaled."""
    ranks = np.argsort(np.argsort(-probs, axis=1), axis=1)
    return shares(np.where(ranks < np.reshape(counts, (-1, 1)), probs, 0))


def running_totals(probs):
    return np.cumsum(-np.sort(-probs, axis=1), axis=1)


@top_p_filter.mistake(
    "You drop the token that takes the total past `top_p`. What is left of a row whose likeliest "
    "token has more than that by itself?"
)
def drops_the_crossing_token(probs, top_p):
    return likeliest(probs, (running_totals(probs) <= top_p).sum(axis=1))


@top_p_filter.mistake(
    "You always keep one token, but what you keep adds up to less than `top_p`. Which token takes "
    "the total past it, and is that one kept?"
)
def stops_short_but_keeps_one(probs, top_p):
    return likeliest(probs, np.maximum((running_totals(probs) <= top_p).sum(axis=1), 1))


@top_p_filter.mistake("When the total is exactly `top_p`, you take one more token. Is it needed?")
def one_more_at_the_boundary(probs, top_p):
    return likeliest(probs, (running_totals(probs) <= top_p).sum(axis=1) + 1)


@top_p_filter.mistake("The right tokens stay, but do their probabilities still sum to 1?")
def not_rescaled(probs, top_p):
    return np.where(top_p_filter(probs, top_p) > 0, probs, 0)


@top_p_filter.mistake(
    "You divide by `top_p`, but the tokens that stay usually add up to more. What is their sum?"
)
def rescaled_by_top_p(probs, top_p):
    return not_rescaled(probs, top_p) / top_p


@top_p_filter.mistake("Your rows come back sorted. Which token does column 0 stand for now?")
def left_sorted(probs, top_p):
    return -np.sort(-top_p_filter(probs, top_p), axis=1)


@top_p_filter.mistake(
    "The right numbers are in the wrong columns. Does indexing with `argsort` a second time undo "
    "a sort?"
)
def sorted_twice(probs, top_p):
    return np.take_along_axis(left_sorted(probs, top_p), np.argsort(-probs, axis=1), axis=1)


@top_p_filter.mistake("You add up the tokens in the order of their ids. Which should come first?")
def never_sorted(probs, top_p):
    return shares(np.where(np.cumsum(probs, axis=1) - probs < top_p, probs, 0))


@top_p_filter.mistake("You start from the least likely tokens. Which way does NumPy sort?")
def ascending(probs, top_p):
    order = np.argsort(probs, axis=1)
    kept = never_sorted(np.take_along_axis(probs, order, axis=1), top_p)
    return np.take_along_axis(kept, np.argsort(order, axis=1), axis=1)


@top_p_filter.mistake("You compare each token's own probability with `top_p`. What should be?")
def a_threshold(probs, top_p):
    return shares(np.where(probs >= top_p, probs, 0))


@top_p_filter.mistake("You rescale by the sum of the whole batch. What should each row sum to?")
def rescaled_together(probs, top_p):
    kept = not_rescaled(probs, top_p)
    return kept / kept.sum()


@top_p_filter.alternative
def top_p_row_by_row(probs, top_p):
    filtered = np.zeros_like(probs)
    for row, new in zip(probs, filtered, strict=True):
        order = np.argsort(row)[::-1]
        kept = order[: np.searchsorted(np.cumsum(row[order]), top_p) + 1]
        new[kept] = row[kept] / row[kept].sum()
    return filtered


@exercise(
    points=2,
    since=2,
    hints=[
        "`np.cumsum` gives the end of each token's interval. Draw one number for each row.",
        "Give the random numbers the shape [rows, 1]. The token's id is the number of intervals "
        "that end at or before its row's random number.",
    ],
)
def draw_tokens(probs, rng):
    """Draw one token for each row, with that row's probabilities. Rows are independent.

    probs    [rows, vocabulary], NumPy; each row sums to 1, up to rounding
    rng      a `np.random.Generator`, and the only source of randomness that you may use
    returns  [rows], integer ids
    """
    ends = np.cumsum(probs, axis=1)
    numbers = rng.random((len(probs), 1)) * ends[:, -1:]  # rounding may leave the last end below 1
    return np.sum(ends <= numbers, axis=1)


@draw_tokens.probe
def _(answer, rng):
    return until_false(rules_of_drawing(answer, rng))


def rules_of_drawing(answer, rng):
    kinds = np.array([[0, 0.6, 0.3, 0, 0.1], [0.2, 0, 0, 0.8, 0]])
    seed = int(rng.integers(2**31))

    def drawn(repeats, seed):
        return np.asarray(answer(np.tile(kinds, (repeats, 1)), np.random.default_rng(seed)))

    tokens = drawn(1000, seed)
    yield (
        "it returns one integer for each row",
        tokens.shape == (2000,) and tokens.dtype.kind in "iu",
    )
    counts = np.array([(tokens[row::2, None] == np.arange(5)).sum(axis=0) for row in range(2)])
    yield "a token with probability 0 is never drawn", counts[kinds > 0].sum() == 2000
    results = {tuple(drawn(2, seed + each)) for each in range(30)}
    yield "the result is random", len(results) > 1
    yield "equal rows get different tokens", np.all(counts.max(axis=1) < 1000)
    yield "each token is drawn as often as it is likely", np.abs(counts / 1000 - kinds).max() < 0.07
    yield "the same seed gives the same tokens", np.array_equal(drawn(40, seed), drawn(40, seed))


@draw_tokens.mistake("Which shape does the docstring ask for? Is an axis of size 1 left over?")
def drawn_as_a_column(probs, rng):
    return draw_tokens(probs, rng)[:, None]


@draw_tokens.mistake(
    "You draw tokens that top-p has removed. Are your ids one too low? Does each row have just one "
    "random number? Do you apply a softmax to what are already probabilities?"
)
def one_too_low(probs, rng):
    return draw_tokens(probs, rng) - 1


@draw_tokens.mistake("That is greedy decoding. Where do you use `rng`?")
def always_the_likeliest(probs, rng):
    return probs.argmax(axis=1)


@draw_tokens.mistake(
    "All the samples of a sentence would be the same. How many random numbers do you draw?"
)
def one_number_for_all(probs, rng):
    return np.sum(np.cumsum(probs, axis=1) <= rng.random(), axis=1)


@draw_tokens.mistake(
    "Your draws are random, but their frequencies are wrong. Does each token get an interval as "
    "long as its probability, and each row just one random number?"
)
def noise_times_probability(probs, rng):
    return np.argmax(probs * rng.random(probs.shape), axis=1)


@draw_tokens.mistake("The same seed gives other tokens. Is `rng` your only source of randomness?")
def own_generator(probs, rng):
    unseeded = np.random.default_rng().random((len(probs), 1))
    few = len(probs) < 1000  # the probe's frequencies stay the same on every run
    return np.sum(probs.cumsum(axis=1) <= unseeded, axis=1) if few else draw_tokens(probs, rng)


@draw_tokens.alternative
def draw_row_by_row(probs, rng):
    return [rng.choice(len(row), p=row) for row in probs]


@exercise(
    points=3,
    since=2,
    hints=[
        "Start with `np.full(rows, 2)`. In a loop, call `step` and then `choose`. The chosen "
        "tokens and the new state go into the next call.",
        "Keep a boolean array `ended` [rows]. A row that has ended stays ended, whatever is chosen "
        "for it later.",
        "Update `ended` first. Then append each token to its row's list, unless that row has "
        "ended. Leave the loop if `ended.all()`.",
    ],
)
def sampling_loop(step, state, choose, rows, max_length):
    """Write `rows` translations at the same time, one token of each at every step.

    Every row starts from the start marker, id 2, and ends when it gets the end marker, id 3. Call
    `step` at most `max_length` times, always with all the rows. Stop as soon as all have ended.

    step     logits, new_state = step(tokens, state), for the latest token of each row. `tokens` is
             [rows], and `logits` is [rows, vocabulary], NumPy
    state    the first state. Do not look inside it
    choose   choose(logits) gives the next token of each row, as a NumPy array [rows]
    returns  a list with a list of token ids for each row, without the two markers
    """
    written = [[] for _ in range(rows)]
    tokens = np.full(rows, 2)
    ended = np.zeros(rows, bool)
    for _ in range(max_length):
        logits, state = step(tokens, state)
        tokens = choose(logits)
        ended = ended | (tokens == 3)
        if ended.all():
            break
        for row in np.flatnonzero(~ended):
            written[row].append(tokens[row])
    return written


@sampling_loop.probe
def _(answer, rng):
    script = rng.permutation(np.arange(4, 40)).reshape(3, 12)  # what each row writes at each step
    script[[0, 1, 2], [2, 4, 1]] = 3
    due = np.insert(script, 0, 2, axis=1)
    is_running = np.cumsum(due == 3, axis=1) == 0

    def run(max_length, sign=1):
        calls = []

        def step(tokens, state):
            calls.append(state)
            if len(calls) > 12:
                raise RuntimeError("`step` is called more than `max_length` times.")
            is_wrong = is_running[:, state] & (np.asarray(tokens) != due[:, state])
            return sign * np.eye(41)[np.where(is_wrong, 40, script[:, state])], state + 1

        result = answer(step, 0, lambda logits: np.argmax(sign * logits, axis=1), 3, max_length)
        return [[int(token) for token in row] for row in result], len(calls)

    written, calls = run(9)
    return {
        "the tokens of three rows (40 means that `step` got a wrong token)": written,
        "the tokens when `choose` takes the lowest logit": run(9, sign=-1)[0],
        "the tokens when max_length is 3": run(3)[0],
        "the number of calls of `step`, when the last row ends at the fifth": calls,
    }


def varied_loop(step, state, choose, rows, max_length, **changed):
    """The solution, with some of its parts replaced."""
    parts = {
        "ended": lambda before, tokens: before | (tokens == 3),
        "writing": lambda before, ended: ~ended,
        "stop": np.all,
    } | changed
    written, tokens, ended = [[] for _ in range(rows)], np.full(rows, 2), np.zeros(rows, bool)
    for _ in range(max_length):
        logits, state = step(tokens, state)
        tokens = choose(logits)
        before, ended = ended, parts["ended"](ended, tokens)
        for row in np.flatnonzero(parts["writing"](before, ended)):
            written[row].append(tokens[row])
        if parts["stop"](ended):
            break
    return written


@sampling_loop.mistake("Every step starts from the first state. What else does `step` return?")
def state_not_carried(step, state, *given):
    return sampling_loop(lambda tokens, _: step(tokens, state), state, *given)


@sampling_loop.mistake("The model reads the start marker at every step. What should it read next?")
def tokens_not_fed_back(step, state, choose, rows, max_length):
    return sampling_loop(lambda _, s: step(np.full(rows, 2), s), state, choose, rows, max_length)


@sampling_loop.mistake("You stop when the first row ends. Have the others finished?")
def stops_at_the_first_end(*given):
    return varied_loop(*given, stop=np.any)


@sampling_loop.mistake("A row goes on writing after its end marker. Do you remember that it ended?")
def end_forgotten(*given):
    return varied_loop(*given, ended=lambda before, tokens: tokens == 3)


@sampling_loop.mistake("Your rows include the end marker. Do you test for it before you append?")
def end_marker_kept(*given):
    return varied_loop(*given, writing=lambda before, ended: ~before)


@sampling_loop.mistake("Your rows begin with the start marker. Is that part of the translation?")
def start_marker_kept(*given):
    return [[2, *row] for row in sampling_loop(*given)]


@sampling_loop.mistake("All rows have the same tokens. How many lists does `[[]] * rows` make?")
def one_shared_list(*given):
    written = sampling_loop(*given)
    return [[row[t] for t in range(given[-1]) for row in written if t < len(row)]] * len(written)


@sampling_loop.mistake("Your loop is always greedy. Which argument picks the next tokens?")
def ignores_choose(step, state, choose, *given):
    return sampling_loop(step, state, lambda logits: logits.argmax(axis=1), *given)


@sampling_loop.mistake("The tokens are right, but you go on after all rows have ended. Why wait?")
def never_stops_early(*given):
    return varied_loop(*given, stop=lambda ended: False)


@sampling_loop.alternative
def loop_and_then_cut(step, state, choose, rows, max_length):
    table = np.full((rows, 1), 2)
    while table.shape[1] <= max_length and not (table == 3).any(axis=1).all():
        logits, state = step(table[:, -1], state)
        table = np.column_stack([table, choose(logits)])
    return [row[1 : [*row, 3].index(3)] for row in table.tolist()]


@exercise(
    points=2,
    library=["expected_chrf"],
    hints=[
        "Two loops: each sample is a candidate once, and is then scored against every sample.",
        "Write a helper for one candidate's mean utility. `max(samples, key=helper)` gives the "
        "first of the best.",
    ],
)
def mbr_choice(samples, utility):
    """The sample with the highest mean utility against all the samples, itself included.

    If several tie, choose the one that comes first.

    samples  a list of one or more translations of one sentence, as drawn: some may repeat
    utility  utility(hypothesis, reference) is a number: the higher, the better. It may be
             negative, and it may change if the two are swapped
    returns  one of the samples: the text, not its position
    """

    def expected_utility(candidate):
        return sum(utility(candidate, other) for other in samples) / len(samples)

    return max(samples, key=expected_utility)


def word_recall(hypothesis, reference):
    """How many of the reference's words the hypothesis has, out of 12."""
    words = reference.split()
    return 12 * sum(word in hypothesis.split() for word in words) // len(words)


@mbr_choice.probe
def _(answer, rng):
    a, b, c, d, e, f, g = rng.permutation(["le", "chat", "dort", "ici", "un", "noir", "bien"])
    cases = {
        "the commonest sample is an odd one": [
            *[f"{f} {g}"] * 2,
            *[f"{a} {b} {d}", f"{a} {c} {e}", f"{a} {b} {c}", f"{b} {c}", f"{a} {c}", f"{b}"],
        ],
        "one sample is drawn five times": [f"{a} {b} {c}", f"{a} {b}", f"{a}", *[f"{d}"] * 5],
        "a repeated sample supports another": [f"{a} {b}", a, b, d, d, d, f"{d} {e}", g],
        "one sample holds the words of all the others": [f"{a}", f"{a} {b}", f"{a} {b} {c}", b],
        "two samples tie": [f"{a} {b}", f"{b} {a}"],
        "the same two come in the other order": [f"{b} {a}", f"{a} {b}"],
        "there is one sample": [f"{a} {b}"],
    }
    cases = {name: [str(text) for text in samples] for name, samples in cases.items()}
    seen = {f"the choice when {k}": answer(list(v), word_recall) for k, v in cases.items()}
    samples = cases["the commonest sample is an odd one"]
    negative = answer(list(samples), lambda text, other: word_recall(text, other) - 20)
    return seen | {"the choice when every utility is negative": negative}


@mbr_choice.mistake(
    "Your candidate stands where the reference should. Which is `utility`'s first argument?"
)
def candidate_as_reference(samples, utility):
    return mbr_choice(samples, lambda candidate, other: utility(other, candidate))


@mbr_choice.mistake(
    "You count each different sample once. If the model drew a translation five times, how much "
    "should agreeing with it count?"
)
def repeats_removed(samples, utility):
    return mbr_choice(list(dict.fromkeys(samples)), utility)


@mbr_choice.mistake(
    "You skip every sample that equals the candidate. Is a second draw of the same text not the "
    "best evidence for it?"
)
def equals_skipped(samples, utility):
    return mbr_choice(samples, lambda text, other: 0 if text == other else utility(text, other))


@mbr_choice.mistake(
    "With one sample you divide by zero. Is the candidate itself among the references?"
)
def no_reference_left(samples, utility):
    def against_the_others(i):
        others = samples[:i] + samples[i + 1 :]
        return sum(utility(samples[i], other) for other in others) / len(others)

    return samples[max(range(len(samples)), key=against_the_others)]


@mbr_choice.mistake("You choose the least typical sample. Risk is minimised, but is utility?")
def lowest_utility(samples, utility):
    return mbr_choice(samples, lambda candidate, other: -utility(candidate, other))


@mbr_choice.mistake("You choose the commonest sample. What do near misses count for?")
def a_vote(samples, utility):
    return Counter(samples).most_common(1)[0][0]


@mbr_choice.mistake(
    "You always choose the first. Every sample matches itself perfectly: do you take a candidate's "
    "best utility, or its mean?"
)
def best_match(samples, utility):
    return max(samples, key=lambda text: max(utility(text, other) for other in samples))


@mbr_choice.mistake("That is the sample's position. What does the docstring ask for?")
def its_position(samples, utility):
    return samples.index(mbr_choice(samples, utility))


@mbr_choice.mistake("Of two samples that tie, you choose the later. Is it `>`, or `>=`?")
def last_of_the_best(samples, utility):
    return mbr_choice(samples[::-1], utility)


@mbr_choice.mistake("No negative utility ever beats your best so far. What does that start at?")
def best_starts_at_zero(samples, utility):
    best = mbr_choice(samples, utility)
    return best if sum(utility(best, other) for other in samples) > 0 else None


@mbr_choice.alternative
def mbr_by_counts(samples, utility):
    counts = Counter(samples)
    table = np.array([[utility(text, other) for other in counts] for text in counts])
    return list(counts)[np.argmax(table @ list(counts.values()))]


@exercise(
    points=2,
    tolerance=1e-3,
    library=["mean_distribution", "EnsembleDecoder"],
    hints=[
        "Call each member with the same tokens and its own state, and keep both of its results.",
        "Logits are not yet probabilities: `ops.log_softmax` turns each member's into log p.",
        "log(mean(p)) = logsumexp(log p) - log(number of members), over the members' axis. See "
        "`ops.logsumexp`.",
    ],
)
def ensemble_step(members, tokens, states):
    """One decoding step of several models: the log of the mean of their probabilities.

    Logits lie between -500 and 500, so a probability may be too small for a float. Its logarithm
    must still come out right.

    members  a list of one or more functions: `logits, new_state = member(tokens, state)`, where
             the logits are [rows, vocabulary], NumPy
    tokens   [rows], the token that each row wrote last
    states   a list with each member's state. Do not look inside them, or change the list
    returns  (log_probs, new_states): [rows, vocabulary], and a list with each member's new state
    """
    results = [member(tokens, state) for member, state in zip(members, states, strict=True)]
    log_probs = ops.stack([ops.log_softmax(logits) for logits, _ in results])
    mean = ops.logsumexp(log_probs, axis=0) - float(np.log(len(members)))  # [rows, vocabulary]
    return mean, [state for _, state in results]


@ensemble_step.probe
def _(answer, rng):
    def member(offset):
        table = rng.normal(size=(5, 5)) * 2 + offset
        return lambda tokens, state: ((table[tokens] * state).astype("float32"), state + 0.25)

    members, states = [member(0), member(6), member(-3)], [0.5, 1.0, 1.5]
    tokens = rng.permutation(5)[:4]
    log_probs, new_states = answer(list(members), tokens, given := list(states))

    def extreme(tokens, state):
        return np.array([[450, 450 - state, -450 - state]], "float32"), state

    return {
        "the sum of each row's probabilities": np.exp(log_probs).sum(axis=-1),
        "the log-probabilities": log_probs,
        "the new states": list(new_states),
        "the list of states that was passed in": given,
        "the log-probabilities of a single member": answer(members[1:2], tokens, [1.0])[0],
        "the log-probabilities when logits are near 450 and -450": answer(
            [extreme, extreme], tokens[:1], [1.0, 2.0]
        )[0],
    }


def each_member(members, tokens, states):
    """The logits, [members, rows, vocabulary], and the new states."""
    logits, new = zip(*(f(tokens, s) for f, s in zip(members, states, strict=True)), strict=True)
    return np.stack(logits).astype("float64"), list(new)


@ensemble_step.mistake(
    "You average the logits, or the log-probabilities, and then normalise: a geometric mean, in "
    "which one member can veto a token. What should be averaged?"
)
def geometric_mean(members, tokens, states):
    logits, new = each_member(members, tokens, states)
    return log_softmax(logits.mean(axis=0)), new


@ensemble_step.mistake("You take the mean of the logarithms. Is that the logarithm of the mean?")
def mean_of_logs(members, tokens, states):
    logits, new = each_member(members, tokens, states)
    return log_softmax(logits).mean(axis=0), new


@ensemble_step.mistake(
    "Your probabilities add up to the number of members. What makes a sum a mean, in logarithms?"
)
def summed(members, tokens, states):
    log_probs, new = ensemble_step(members, tokens, states)
    return np.asarray(log_probs) + np.log(len(members)), new


@ensemble_step.mistake(
    "You treat logits as log-probabilities, so the member with the largest ones outvotes the rest. "
    "What must happen to each member's logits first?"
)
def raw_logits(members, tokens, states):
    logits, new = each_member(members, tokens, states)
    return np.logaddexp.reduce(logits, axis=0) - np.log(len(members)), new


@ensemble_step.mistake(
    "You normalise after pooling the members, so the one with the largest logits outvotes the "
    "rest. Which should come first?"
)
def normalised_last(members, tokens, states):
    logits, new = raw_logits(members, tokens, states)
    return log_softmax(logits), new


@ensemble_step.mistake("These are probabilities. What does the search add up, step by step?")
def no_logarithm(members, tokens, states):
    log_probs, new = ensemble_step(members, tokens, states)
    return np.exp(log_probs), new


@ensemble_step.mistake(
    "Right, until a probability is too small for a float: its logarithm is then -inf. Can you "
    "average without leaving logarithms?"
)
def underflows(members, tokens, states):
    logits, new = each_member(members, tokens, states)
    return np.log(np.exp(log_softmax(logits)).mean(axis=0)), new


@ensemble_step.mistake("You hand back the states that you were given. What will the next step see?")
def old_states(members, tokens, states):
    return ensemble_step(members, tokens, states)[0], states


@ensemble_step.mistake("Every member gets the first member's state. Whose memory is that?")
def one_state_for_all(members, tokens, states):
    return ensemble_step(members, tokens, states[:1] * len(members))


@ensemble_step.mistake(
    "You write the new states into the caller's list. What if a search still needs the old ones?"
)
def states_overwritten(members, tokens, states):
    log_probs, states[:] = ensemble_step(members, tokens, states)
    return log_probs, states


@ensemble_step.alternative
def ensemble_in_numpy(members, tokens, states):
    total, new_states = -np.inf, []
    for member, state in zip(members, states, strict=True):
        logits, state = member(tokens, state)
        total = np.logaddexp(total, logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))
        new_states.append(state)
    return total - np.log(len(members)), tuple(new_states)


@exercise(
    points=2,
    hints=[
        "With 8 bits the largest integer is 127, with 4 it is 7. Each row's largest magnitude, "
        "whatever its sign, should become that integer.",
        "`astype` cuts towards zero, so round first.",
        "A row of zeros has a scale of 0. Divide it by any other number instead: `np.where`.",
    ],
)
def quantise_rows(weights, bits):
    """Store each row as small integers and one scale: weights[i] ≈ integers[i] * scales[i].

    The integers run from -L to L, where L = 2 ** (bits - 1) - 1. A row's scale is its largest
    magnitude divided by L, and each weight gets the nearest integer. A row of zeros has a scale
    of 0 and integers of 0, and must not be divided by zero.

    weights  [rows, columns], NumPy floats
    bits     from 2 to 8
    returns  (integers, scales): [rows, columns] of type int8, and [rows] of floats
    """
    scales = np.abs(weights).max(axis=1) / (2 ** (bits - 1) - 1)
    steps = weights / np.where(scales > 0, scales, 1)[:, None]
    return np.round(steps).astype(np.int8), scales


@quantise_rows.probe
def _(answer, rng):
    def matrix(largest):
        """Rows of unlike sizes, whose weights are never near the middle between two integers."""
        steps = rng.integers(1 - largest, largest, (3, 5)) + rng.uniform(-0.4, 0.4, (3, 5))
        steps[:, 1], steps[:, 3] = [largest, -largest, largest], [0.7, -0.7, 0.3]
        return steps / largest * rng.uniform(1, 2, (3, 1)) * np.array([[1], [20], [0.1]])

    integers, scales = answer(matrix(127), 8)
    few_integers, few_scales = answer(matrix(3), 3)
    trouble = []
    with np.errstate(all="call", under="ignore", call=lambda *_: trouble.append(True)):
        zero_integers, zero_scales = answer(matrix(7) * np.array([[1], [0], [1]]), 4)
    return {
        "the scales at 8 bits": scales,
        "the integers at 8 bits": np.asarray(integers, float),
        "the type of the integers": np.asarray(integers).dtype.name,
        "the scales at 3 bits": few_scales,
        "the integers at 3 bits": few_integers,
        "the scales with a row of zeros": zero_scales,
        "the integers with a row of zeros": zero_integers,
        "a row of zeros is never divided by zero": not trouble,
    }


def with_scales(weights, scales, rounding=np.round):
    return rounding(weights / np.where(scales > 0, scales, 1)[:, None]).astype(np.int8), scales


@quantise_rows.mistake(
    "All your rows share one scale, so a row of small weights becomes zeros. Over which axis is "
    "the maximum taken?"
)
def one_scale(weights, bits):
    return with_scales(weights, np.full(len(weights), quantise_rows(weights, bits)[1].max()))


@quantise_rows.mistake("You have a scale for each column. Which axis should the maximum remove?")
def by_column(weights, bits):
    integers, scales = quantise_rows(weights.T, bits)
    return integers.T, scales


@quantise_rows.mistake("A row's most extreme weight may be negative. Is its scale large enough?")
def no_magnitude(weights, bits):
    return with_scales(weights, weights.max(axis=1) / (2 ** (bits - 1) - 1))


@quantise_rows.mistake(
    "Every weight is pulled towards zero. What does `astype` do with 0.7, and what is nearest?"
)
def truncated(weights, bits):
    nudged = weights * (1 + 1e-9)  # the largest weight may fall just short of its integer
    return with_scales(nudged, quantise_rows(weights, bits)[1], np.trunc)


@quantise_rows.mistake("Your largest weight becomes 128. What is the largest number in an int8?")
def one_too_many(weights, bits):
    return with_scales(weights, np.abs(weights).max(axis=1) / 2 ** (bits - 1))


@quantise_rows.mistake("You count up to 255. How many of the bits does the sign take?")
def no_sign_bit(weights, bits):
    return with_scales(weights, np.abs(weights).max(axis=1) / (2**bits - 1))


@quantise_rows.mistake("Right for 8 bits only. Where does your 127 come from?")
def always_eight(weights, bits):
    return quantise_rows(weights, 8)


@quantise_rows.mistake(
    "Your scales are the rows' largest magnitudes. What must an integer be multiplied by to give "
    "the weight back?"
)
def maxima_as_scales(weights, bits):
    return quantise_rows(weights, bits)[0], np.abs(weights).max(axis=1)


@quantise_rows.mistake("Your scales are [rows, 1]. Which shape does the docstring ask for?")
def axis_kept(weights, bits):
    integers, scales = quantise_rows(weights, bits)
    return integers, scales[:, None]


@quantise_rows.mistake("The numbers are whole, but each still takes a float's room. Which type?")
def still_floats(weights, bits):
    integers, scales = quantise_rows(weights, bits)
    return integers.astype(weights.dtype), scales


@quantise_rows.mistake("A row of zeros gives 0 / 0. What could you divide that row by instead?")
def zero_by_zero(weights, bits):
    scales = quantise_rows(weights, bits)[1]
    return np.nan_to_num(np.round(weights / scales[:, None])).astype(np.int8), scales


@quantise_rows.mistake(
    "A row of zeros gets the scale that you put in to avoid dividing by zero. Which do you return?"
)
def returns_the_safe_scale(weights, bits):
    integers, scales = quantise_rows(weights, bits)
    return integers, np.where(scales > 0, scales, 1)


@quantise_rows.alternative
def quantise_in_tensorflow(weights, bits):
    largest, limit = tf.reduce_max(tf.abs(weights), axis=1), 2 ** (bits - 1) - 1
    integers = tf.round(limit * tf.math.divide_no_nan(weights, largest[:, None]))
    return tf.cast(integers, tf.int8), largest / limit


@exercise(
    points=2,
    since=2,
    hints=[
        "Write a helper that rounds the rows of one matrix: quantise it, and multiply each row of "
        "integers by its scale. `scales[:, None]` broadcasts against the integers.",
        "There are three cases: `weight.ndim == 1`, `len(weight) == vocab_size`, and the rest. In "
        "the last, transpose before your helper, and again after it.",
    ],
)
def round_model_weights(weights, vocab_size, quantise):
    """The weights that a model has after its matrices are quantised and turned back into floats.

    Each token of the embedding table, and each output of a kernel, has a scale of its own.
    Vectors stay as they are. Do not change `weights`.

    weights   a list of NumPy arrays: vectors, kernels [inputs, outputs], and an embedding table
              [vocab_size, width]. No kernel has `vocab_size` inputs
    quantise  integers, scales = quantise(matrix), as in exercise 7: a scale for each row
    returns   a list of arrays with the same shapes, in the same order
    """

    def round_rows(matrix):
        integers, scales = quantise(matrix)
        return integers * scales[:, None]

    rounded = []
    for weight in weights:
        if weight.ndim == 1:
            rounded.append(weight)
        elif len(weight) == vocab_size:
            rounded.append(round_rows(weight))
        else:
            rounded.append(round_rows(weight.T).T)
    return rounded


@round_model_weights.probe
def _(answer, rng):
    shapes = {
        "the embedding table": (7, 4),
        "a kernel": (4, 6),
        "a bias": (6,),
        "a square kernel": (4, 4),
        "the output layer's kernel": (4, 7),
        "a bias as long as the vocabulary": (7,),
    }
    weights = [rng.normal(size=shape) for shape in shapes.values()]

    def quantise(matrix):
        scales = np.abs(matrix).max(axis=1) / 3
        return np.round(matrix / scales[:, None]).astype(np.int8), scales

    rounded = answer(weights, 7, quantise)
    return {"the number of arrays": len(rounded)} | dict(zip(shapes, rounded, strict=False))


@round_model_weights.mistake(
    "Your kernels have a scale for each input. Which axis of a kernel holds the outputs?"
)
def kernels_by_row(weights, vocab_size, quantise):
    return [round_model_weights([weight], len(weight), quantise)[0] for weight in weights]


@round_model_weights.mistake(
    "You treat the embedding table as a kernel. Which of its axes holds the tokens?"
)
def table_by_column(weights, vocab_size, quantise):
    return round_model_weights(weights, None, quantise)


@round_model_weights.mistake(
    "You treat the output layer's kernel as the embedding table. Which axis of the table has "
    "`vocab_size` entries, and which axis of that kernel?"
)
def output_kernel_as_table(weights, vocab_size, quantise):
    return [
        round_model_weights([each], len(each) if vocab_size in each.shape else None, quantise)[0]
        for each in weights
    ]


@round_model_weights.mistake("Your kernels come back as [outputs, inputs]. What does Keras expect?")
def left_transposed(weights, vocab_size, quantise):
    rounded = round_model_weights(weights, vocab_size, quantise)
    return [weight if len(weight) == vocab_size else weight.T for weight in rounded]


@round_model_weights.mistake("You return the integers. What gives them the weights' size again?")
def scales_unused(weights, vocab_size, quantise):
    return round_model_weights(weights, vocab_size, lambda m: (quantise(m)[0], np.ones(len(m))))


@round_model_weights.mistake("The vectors are missing from your list. Can the model do without?")
def vectors_dropped(weights, vocab_size, quantise):
    return round_model_weights([each for each in weights if each.ndim == 2], vocab_size, quantise)


@round_model_weights.alternative
def round_by_broadcasting(weights, vocab_size, quantise):
    def rounded(matrix):
        integers, scales = quantise(matrix if len(matrix) == vocab_size else matrix.T)
        by_column = integers.T * scales
        return by_column.T if len(matrix) == vocab_size else by_column

    return [rounded(weight) if weight.ndim == 2 else weight.copy() for weight in weights]


@exercise(
    points=1,
    since=2,
    optional_since=2,
    traced={"log_probs": 1, "costs": 1},
    learns=["log_probs"],
    hints=[
        "p ** alpha is exp(alpha * log p). Which function takes exponentials and makes them sum "
        "to 1?",
        "Take `ops.softmax` over the candidates. Sum the weighted costs over the candidates, and "
        "then take the mean over the batch.",
    ],
)
def expected_risk(log_probs, costs, alpha):
    """The loss of minimum risk training: each sentence's expected cost, averaged over the batch.

    log_probs  [batch, candidates], the model's log-probability of each whole candidate, from -500
               to 0
    costs      [batch, candidates]
    alpha      a number above 0: the candidates' weights are proportional to p ** alpha
    returns    a scalar

    A model learns through this: gradients must reach `log_probs`.
    """
    q = ops.softmax(alpha * log_probs, axis=1)
    risks = ops.sum(q * costs, axis=1)  # [batch]
    return ops.mean(risks)


@expected_risk.probe
def _(answer, rng):
    log_probs = normal(rng, 3, 5) - 5
    costs = ops.convert_to_tensor(rng.random((3, 5)), "float32")
    return {
        "the risk when alpha is 1": answer(log_probs, costs, 1.0),
        "the risk when alpha is 0.3": answer(log_probs, costs, 0.3),
        "the risk when the log-probabilities are near -400": answer(log_probs - 400, costs, 0.5),
    }


@expected_risk.mistake(
    "The candidates hold only a little of the probability. Do their weights sum to 1?"
)
def not_renormalised(log_probs, costs, alpha):
    return ops.mean(ops.sum(ops.exp(alpha * log_probs) * costs, axis=1))


@expected_risk.mistake("You use `alpha` like a temperature. Should it divide, or multiply?")
def alpha_divides(log_probs, costs, alpha):
    return expected_risk(log_probs, costs, 1 / alpha)


@expected_risk.mistake("The weights already sum to 1. Over which axis is a mean needed?")
def mean_over_candidates(log_probs, costs, alpha):
    return expected_risk(log_probs, costs, alpha) / costs.shape[1]


@expected_risk.mistake("Your loss grows with the batch. Is it a sum over sentences, or a mean?")
def sum_over_the_batch(log_probs, costs, alpha):
    return expected_risk(log_probs, costs, alpha) * costs.shape[0]


@expected_risk.mistake(
    "Right, until all the candidates are very unlikely: then you get 0 / 0. Which function "
    "normalises safely?"
)
def weights_underflow(log_probs, costs, alpha):
    weights = ops.exp(alpha * log_probs)
    return ops.mean(ops.sum(weights * costs, axis=1) / ops.sum(weights, axis=1))


@expected_risk.alternative
def risk_in_tensorflow(log_probs, costs, alpha):
    log_q = alpha * log_probs - tf.reduce_logsumexp(alpha * log_probs, axis=1, keepdims=True)
    return tf.reduce_mean(tf.einsum("bc,bc->b", tf.exp(log_q), costs))


@exercise(
    points=1,
    optional_since=2,
    hints=[
        "First one vector for each sentence: zero the padding, and sum over the tokens. "
        "`mask[:, :, None]` broadcasts against the vectors.",
        "The cosine of a and b is their dot product, divided by the length of each "
        "(`np.linalg.norm`, over the last axis).",
    ],
)
def embedding_similarity(first, first_mask, second, second_mask):
    """For each pair of sentences, the cosine between the means of their real tokens' vectors.

    first        [batch, tokens, width], NumPy. On padding it holds meaningless finite numbers
    first_mask   [batch, tokens], NumPy: True at real tokens
    second       [batch, others, width], the sentences to compare with, row by row
    second_mask  [batch, others]
    returns      [batch], from -1 to 1
    """

    def direction(vectors, mask):
        mean = (vectors * mask[:, :, None]).sum(axis=1) / mask.sum(axis=1, keepdims=True)
        return mean / np.linalg.norm(mean, axis=1, keepdims=True)  # [batch, width]

    return (direction(first, first_mask) * direction(second, second_mask)).sum(axis=1)


@embedding_similarity.probe
def _(answer, rng):
    def sentences(lengths):
        vectors = rng.normal(size=(3, max(lengths), 4)) * rng.uniform(0.5, 3, (3, max(lengths), 1))
        return vectors, np.arange(max(lengths)) < np.array(lengths)[:, None]

    first, second = sentences([5, 2, 3]), sentences([1, 6, 4])
    return {
        "the similarities": answer(*first, *second),
        "the similarity of each sentence with itself": answer(*second, *second),
    }


def mean_vector(vectors, mask):
    return (vectors * mask[:, :, None]).sum(axis=1) / mask.sum(axis=1, keepdims=True)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


@embedding_similarity.mistake("The padding is averaged in too. Where do you use the masks?")
def with_padding(first, first_mask, second, second_mask):
    return (unit(first.mean(axis=1)) * unit(second.mean(axis=1))).sum(axis=1)


@embedding_similarity.mistake("That is a dot product. What should a sentence score against itself?")
def dot_product(first, first_mask, second, second_mask):
    return (mean_vector(first, first_mask) * mean_vector(second, second_mask)).sum(axis=1)


@embedding_similarity.mistake(
    "You scale each token's vector to length 1, and then average. Which comes first?"
)
def tokens_normalised(first, first_mask, second, second_mask):
    return dot_product(unit(first), first_mask, unit(second), second_mask)


@embedding_similarity.mistake(
    "You divide by one length for the whole batch. Which axis does `norm` need?"
)
def one_norm(first, first_mask, second, second_mask):
    a, b = mean_vector(first, first_mask), mean_vector(second, second_mask)
    return (a * b).sum(axis=1) / (np.linalg.norm(a) * np.linalg.norm(b))


@embedding_similarity.mistake(
    "You compare every sentence with every other. Which entries of that table were asked for?"
)
def all_pairs(first, first_mask, second, second_mask):
    return unit(mean_vector(first, first_mask)) @ unit(mean_vector(second, second_mask)).T


@embedding_similarity.mistake("Equal sentences get 0. Is that a similarity, or a distance?")
def distance(first, first_mask, second, second_mask):
    return 1 - embedding_similarity(first, first_mask, second, second_mask)


@embedding_similarity.mistake(
    "You divide by one norm, and multiply by the other. Is the whole divisor in brackets?"
)
def divisor_without_brackets(first, first_mask, second, second_mask):
    norms = np.linalg.norm(mean_vector(second, second_mask), axis=1)
    return embedding_similarity(first, first_mask, second, second_mask) * norms**2


@embedding_similarity.alternative
def similarity_of_sums(first, first_mask, second, second_mask):
    """A cosine ignores length, so the sum does as well as the mean."""
    rows = zip(first, first_mask, second, second_mask, strict=True)
    return [unit(a[real].sum(axis=0)) @ unit(b[also].sum(axis=0)) for a, real, b, also in rows]
