"""Exercises of lesson 6: perplexity, BLEU in four parts, chrF, and the paired bootstrap."""

import math
from collections import Counter

import numpy as np
from keras import ops

from seq2seq.course import exercise
from seq2seq.course.exercises.findings import Finding, between


@exercise(
    points=1,
    library=["perplexity"],
    hints=[
        "Pool the real tokens of all sentences, and take one mean over them.",
        "`log_probs[mask]` is a flat array of the real tokens. Negate its mean, then exponentiate.",
    ],
)
def corpus_perplexity(log_probs, mask):
    """The perplexity of a corpus, in which every real token counts equally.

    log_probs  [sentences, time], NumPy: the natural log of the probability that the model gave
               each reference token. On padding it holds meaningless finite numbers
    mask       [sentences, time], NumPy: True at real tokens
    returns    a number
    """
    return np.exp(-log_probs[mask].mean())


@corpus_perplexity.probe
def _(answer, rng):
    mask = np.arange(8) < np.array([2, 8, rng.integers(3, 7)])[:, None]
    log_probs = -rng.uniform(0.1, 1, (3, 8)) * np.array([[4], [1], [2]]) - 3 * ~mask
    return {
        "the perplexity": answer(log_probs, mask),
        "the perplexity if every token has probability 1/5": answer(
            np.full((2, 3), -np.log(5)), np.ones((2, 3), bool)
        ),
    }


@corpus_perplexity.mistake("The padding is scored too. Where do you use `mask`?")
def scores_padding(log_probs, mask):
    return np.exp(-log_probs.mean())


@corpus_perplexity.mistake("Padding is out of your sum. Is it out of the number you divide by?")
def divides_by_padding(log_probs, mask):
    return np.exp(-(log_probs * mask).mean())


@corpus_perplexity.mistake(
    "You average each sentence's perplexity. Should two tokens weigh as much as eight?"
)
def mean_of_perplexities(log_probs, mask):
    return np.exp(-(log_probs * mask).sum(axis=1) / mask.sum(axis=1)).mean()


@corpus_perplexity.mistake("That is the loss, in nats. How does it become a number of choices?")
def only_the_loss(log_probs, mask):
    return -log_probs[mask].mean()


@corpus_perplexity.mistake("Some books write a power of 2. In which base are these logarithms?")
def base_two(log_probs, mask):
    return 2 ** -log_probs[mask].mean()


@corpus_perplexity.mistake("You have a typical probability, below 1. What would 1/5 have to give?")
def no_minus(log_probs, mask):
    return np.exp(log_probs[mask].mean())


@corpus_perplexity.mistake(
    "You take a mean of the sentences' means. Should two tokens weigh as much as eight?"
)
def mean_of_means(log_probs, mask):
    return np.exp(-((log_probs * mask).sum(axis=1) / mask.sum(axis=1)).mean())


@corpus_perplexity.mistake(
    "You divide by the number of sentences. Perplexity is the choice at each what?"
)
def per_sentence(log_probs, mask):
    return np.exp(-log_probs[mask].sum() / len(mask))


@corpus_perplexity.mistake(
    "You average each token's own perplexity. Which comes first, the mean or the exponential?"
)
def mean_after_exp(log_probs, mask):
    return np.exp(-log_probs[mask]).mean()


@corpus_perplexity.alternative
def perplexity_with_ops(log_probs, mask):
    weights = ops.cast(mask, "float32")
    return ops.exp(-ops.sum(ops.cast(log_probs, "float32") * weights) / ops.sum(weights))


@exercise(
    points=2,
    banned=["sacrebleu"],
    hints=[
        "List the n-grams of each sentence as tuples, and count them with `Counter`.",
        "The n-gram at position i is `tuple(words[i : i + n])`. What is the last i that fits?",
        "Each distinct n-gram earns the smaller of its two counts.",
    ],
)
def clipped_precision(hypothesis, reference, n):
    """Count the hypothesis's n-grams, and those of them that the reference has too.

    An n-gram can match no more often than it occurs in the reference. A sentence of fewer than
    n words has no n-grams. Do not call sacrebleu.

    hypothesis, reference  lists of words, of any length
    returns                (matches, total), two integers; the precision is their ratio
    """

    def ngrams(words):
        return Counter(tuple(words[i : i + n]) for i in range(len(words) - n + 1))

    written = ngrams(hypothesis)
    allowed = ngrams(reference)
    matches = sum(min(count, allowed[ngram]) for ngram, count in written.items())
    return matches, sum(written.values())


@clipped_precision.probe
def _(answer, rng):
    a, b, c, d = rng.permutation(["le", "chat", "voit", "un", "chien"]).tolist()[:4]
    cases = [([a, a, a, b, d], [a, b, c, a, c, b], 1), ([a, b, c], [c, a, b, c], 2)]
    cases += [([a, b], [a, b, c, d], 4), ([], [a], 1), ([a + b, c], [a, b + c], 2)]
    for n in range(1, 5):
        cases.append((*(rng.choice([a, b], size).tolist() for size in (rng.integers(7, 10), 6)), n))
    return {
        f"(matches, total) for {' '.join(ours)!r} against {' '.join(theirs)!r}, {n=}": tuple(
            answer(list(ours), list(theirs), n)
        )
        for ours, theirs, n in cases
    }


def ngram_list(words, n):
    return list(zip(*(words[start:] for start in range(n)), strict=False))


@clipped_precision.mistake("Repeating a right word earns more each time. What limits its credit?")
def unclipped(hypothesis, reference, n):
    written = ngram_list(hypothesis, n)
    return sum(ngram in ngram_list(reference, n) for ngram in written), len(written)


@clipped_precision.mistake(
    "No n-gram matches more than once. What if both sentences have it twice?"
)
def with_sets(hypothesis, reference, n):
    written = ngram_list(hypothesis, n)
    return len(set(written) & set(ngram_list(reference, n))), len(written)


@clipped_precision.mistake("That is recall. Whose n-grams does precision divide by?")
def arguments_swapped(hypothesis, reference, n):
    return clipped_precision(reference, hypothesis, n)


@clipped_precision.mistake("The last word is never counted. How many bigrams are in three words?")
def last_ngram_lost(hypothesis, reference, n):
    return clipped_precision(hypothesis[:-1], reference[:-1], n)


@clipped_precision.mistake("Your total can be negative. How many 4-grams are in two words?")
def negative_total(hypothesis, reference, n):
    return clipped_precision(hypothesis, reference, n)[0], len(hypothesis) - n + 1


@clipped_precision.mistake(
    "Your total counts each distinct n-gram once. How many did the hypothesis write?"
)
def distinct_total(hypothesis, reference, n):
    return clipped_precision(hypothesis, reference, n)[0], len(set(ngram_list(hypothesis, n)))


@clipped_precision.mistake(
    "Your total is the number of words. How many bigrams are in three words?"
)
def total_of_words(hypothesis, reference, n):
    return clipped_precision(hypothesis, reference, n)[0], len(hypothesis)


@clipped_precision.alternative
def by_crossing_off(hypothesis, reference, n):
    written, unused = ngram_list(hypothesis, n), ngram_list(reference, n)
    matches = 0
    for ngram in written:
        if ngram in unused:
            unused.remove(ngram)
            matches += 1
    return matches, len(written)


@exercise(
    points=1,
    banned=["sacrebleu"],
    hints=[
        "There are three cases: nothing written, too short, and long enough.",
        "Half the reference's length should give exp(1 - 2), about 0.37.",
    ],
)
def brevity_penalty(hypothesis_length, reference_length):
    """BLEU's factor for output that is too short: from 0, for no output at all, to 1.

    Do not call sacrebleu.

    hypothesis_length  a number of words, possibly 0
    reference_length   a number of words, at least 1
    returns            a number
    """
    if hypothesis_length == 0:
        return 0.0
    return min(1.0, np.exp(1 - reference_length / hypothesis_length))


@brevity_penalty.probe
def _(answer, rng):
    wanted = int(rng.integers(20, 40))
    lengths = [wanted - int(rng.integers(5, 10)), wanted + int(rng.integers(5, 10)), wanted, 0]
    cases = [*((n, wanted) for n in lengths), (0, 1), (1, 2)]
    return {f"the penalty for {n} words against {m}": answer(n, m) for n, m in cases}


@brevity_penalty.mistake("You punish long output, but not short. Which length goes on top?")
def ratio_upside_down(hypothesis_length, reference_length):
    return min(1.0, math.exp(1 - hypothesis_length / reference_length))


@brevity_penalty.mistake("Long output earns a bonus. What is the most that a penalty should be?")
def rewards_length(hypothesis_length, reference_length):
    return math.exp(1 - reference_length / hypothesis_length) if hypothesis_length else 0.0


@brevity_penalty.mistake("You punish long output too. What already suffers from extra words?")
def punishes_both(hypothesis_length, reference_length):
    return brevity_penalty(*sorted([hypothesis_length, reference_length]))


@brevity_penalty.mistake("Yours is the plain ratio, which is too mild. Where is the exponential?")
def plain_ratio(hypothesis_length, reference_length):
    return min(1.0, hypothesis_length / reference_length)


@brevity_penalty.mistake("An untrained model may write nothing at all. What should that score?")
def divides_by_zero(hypothesis_length, reference_length):
    return min(1.0, math.exp(1 - reference_length / hypothesis_length))


@brevity_penalty.mistake(
    "You count no output as one word, which a short reference forgives. What should it get?"
)
def at_least_one_word(hypothesis_length, reference_length):
    return brevity_penalty(max(hypothesis_length, 1), reference_length)


@brevity_penalty.mistake("Yours is too mild, and never nears 0. Which length do you divide by?")
def over_the_reference(hypothesis_length, reference_length):
    ratio = hypothesis_length / reference_length
    return min(1.0, math.exp(ratio - 1)) if hypothesis_length else 0.0


@brevity_penalty.alternative
def by_shortfall(hypothesis_length, reference_length):
    shortfall = max(0, reference_length - hypothesis_length)
    return math.exp(-shortfall / hypothesis_length) if hypothesis_length > 0 else 0


@exercise(
    points=2,
    since=2,
    banned=["sacrebleu"],
    hints=[
        "Go through the pairs with `zip`. Split both sentences first: everything else needs words.",
        "For each n from 1 to 4, `precision` gives one number of matches and one total. Collect "
        "them in two lists. The row is `[*matches, *totals, ..., ...]`.",
    ],
)
def bleu_counts(hypotheses, references, split, precision):
    """The ten counts of each pair of sentences. Do not call sacrebleu.

    hypotheses, references  equally many strings, one for each sentence. A hypothesis may be empty
    split                   split(sentence) -> a list of words
    precision               precision(hypothesis, reference, n): a correct `clipped_precision`
    returns                 [sentences, 10], a NumPy array of integers. The columns are
                            0 to 3  matches for n = 1, 2, 3, 4
                            4 to 7  totals for n = 1, 2, 3, 4
                            8, 9    the number of words in the hypothesis, and in the reference
    """
    rows = []
    for hypothesis, reference in zip(hypotheses, references, strict=True):
        written = split(hypothesis)
        expected = split(reference)
        counted = [precision(written, expected, n) for n in range(1, 5)]
        matches, totals = zip(*counted, strict=True)
        rows.append([*matches, *totals, len(written), len(expected)])
    return np.array(rows)


def similar_sentences(rng):
    """Hypotheses and references of unequal lengths, which share some of their words."""
    a, b, c, d, e = rng.permutation(["Dogs", "run", "in", "green", "fields"])
    hypotheses = [f"{a} {b} {c} {d} {b} {b}.", f"{d} {e}, {c} {a}.", f"{e} {c} {a} {b} {d}"]
    references = [
        f"{a} {b} {c} {d} {e}.",
        f"{d} {e} {c} {a} {b} {c} {d} {b}.",
        f"{c.upper()} {a} {b} {e} {d}",
    ]
    return hypotheses, references


def split_off_punctuation(sentence):
    return sentence.replace(".", " .").replace(",", " ,").split()


@bleu_counts.probe
def _(answer, rng):
    hypotheses, references = similar_sentences(rng)
    helpers = split_off_punctuation, clipped_precision
    return {
        "the table": answer(hypotheses, references, *helpers),
        "the table for one empty hypothesis": answer([""], references[:1], *helpers),
    }


@bleu_counts.mistake("Your counts are of characters. Does `precision` get strings, or their words?")
def never_split(hypotheses, references, split, precision):
    return bleu_counts(hypotheses, references, list, precision)


@bleu_counts.mistake(
    "You split only at spaces, so a full stop stays on its word. Do you call the given `split`?"
)
def splits_at_spaces(hypotheses, references, split, precision):
    return bleu_counts(hypotheses, references, str.split, precision)


@bleu_counts.mistake("Your totals count the reference's n-grams. What does `precision` take first?")
def reference_first(hypotheses, references, split, precision):
    return bleu_counts(hypotheses, references, split, lambda a, b, n: precision(b, a, n))


@bleu_counts.mistake("The numbers are right, but matches and totals alternate. Which come first?")
def matches_and_totals_alternate(hypotheses, references, split, precision):
    return bleu_counts(hypotheses, references, split, precision)[:, [0, 4, 1, 5, 2, 6, 3, 7, 8, 9]]


@bleu_counts.mistake("Your last two columns are too large. What is `len` of a string?")
def lengths_in_characters(hypotheses, references, split, precision):
    table = bleu_counts(hypotheses, references, split, precision)
    table[:, 8:] = never_split(hypotheses, references, split, precision)[:, 8:]
    return table


@bleu_counts.mistake("Your n goes from 0 to 3. Where does `range(4)` start?")
def n_from_zero(hypotheses, references, split, precision):
    return bleu_counts(hypotheses, references, split, lambda a, b, n: precision(a, b, n - 1))


@bleu_counts.mistake("You add up the sentences. How many rows should the table have?")
def rows_added_up(hypotheses, references, split, precision):
    return bleu_counts(hypotheses, references, split, precision).sum(axis=0)


@bleu_counts.alternative
def counts_by_column(hypotheses, references, split, precision):
    table = np.zeros((len(references), 10), int)
    for row, pair in enumerate(zip(map(split, hypotheses), map(split, references), strict=True)):
        for n in (1, 2, 3, 4):
            table[row, n - 1], table[row, n + 3] = precision(*pair, n)
        table[row, 8:] = list(map(len, pair))
    return table


@exercise(
    points=2,
    banned=["sacrebleu"],
    library=["corpus_scores"],
    hints=[
        "Add up the rows first. Everything else is computed from those ten sums.",
        "A geometric mean is the exponential of the mean of the logs. Deal with a zero before you "
        "divide or take a log.",
    ],
)
def corpus_bleu(counts, penalty):
    """BLEU, from 0 to 100. It is 0 if the corpus has no match for some n. Do not call sacrebleu.

    counts   [sentences, 10], NumPy integers. The columns are
             0 to 3  matches for n = 1, 2, 3, 4
             4 to 7  totals for n = 1, 2, 3, 4
             8, 9    the length of the hypothesis, and of the reference
    penalty  penalty(hypothesis_length, reference_length): a correct `brevity_penalty`
    returns  a number
    """
    sums = counts.sum(axis=0)
    matches = sums[:4]
    totals = sums[4:8]
    if matches.min() == 0:
        return 0.0
    geometric_mean = np.exp(np.log(matches / totals).mean())
    return 100 * penalty(sums[8], sums[9]) * geometric_mean


@corpus_bleu.probe
def _(answer, rng):
    lengths = np.array([rng.integers(5, 8), rng.integers(9, 14), rng.integers(20, 30)])
    totals = lengths[:, None] - np.arange(4)
    matches = np.maximum(0, totals - np.array([[1], [2], [3]]) * np.arange(1, 5))
    counts = np.column_stack([matches, totals, lengths, lengths + [6, -2, 3]])
    no_match = counts * (np.arange(10) != 3)
    too_short = np.array([[2, 1, 0, 0, 2, 1, 0, 0, 2, 5]])
    return {
        "the score": answer(counts, brevity_penalty),
        "the score when the output is longer than the references": answer(
            np.column_stack([matches, totals, lengths, lengths - 2]), brevity_penalty
        ),
        "the score when no 4-gram matches": answer(no_match, brevity_penalty),
        "the score when there are no 4-grams at all": answer(too_short, brevity_penalty),
    }


@corpus_bleu.mistake("You average the sentences' scores. Which comes first, adding or dividing?")
def mean_over_sentences(counts, penalty):
    return np.mean([corpus_bleu(row[None], penalty) for row in counts])


@corpus_bleu.mistake(
    "Good unigrams make up for hopeless 4-grams in your score. Which kind of mean forbids that?"
)
def arithmetic_mean(counts, penalty):
    sums = counts.sum(axis=0)
    return 100 * penalty(sums[8], sums[9]) * np.mean(sums[:4] / sums[4:8])


@corpus_bleu.mistake(
    "Short output goes unpunished. Do you call `penalty`, and with the hypothesis's length first?"
)
def no_penalty(counts, penalty):
    return corpus_bleu(counts, lambda ours, theirs: 1.0)


@corpus_bleu.mistake("You have the product of the four precisions. What turns that into a mean?")
def no_fourth_root(counts, penalty):
    sums = counts.sum(axis=0)
    return 100 * penalty(sums[8], sums[9]) * np.prod(sums[:4] / np.maximum(sums[4:8], 1))


@corpus_bleu.mistake("The digits are right. On what scale is BLEU reported?")
def out_of_one(counts, penalty):
    return corpus_bleu(counts, penalty) / 100


@corpus_bleu.mistake("Right, unless all the output is very short. What should 0 / 0 score?")
def zero_over_zero(counts, penalty):
    sums = counts.sum(axis=0)
    return 100 * penalty(sums[8], sums[9]) * np.prod(sums[:4] / sums[4:8]) ** 0.25


@corpus_bleu.mistake(
    "You average the sentences' precisions. Which comes first, adding counts or dividing?"
)
def mean_of_precisions(counts, penalty):
    precisions = (counts[:, :4] / np.maximum(counts[:, 4:8], 1)).mean(axis=0)
    return 100 * penalty(*counts[:, 8:].sum(axis=0)) * precisions.prod() ** 0.25


@corpus_bleu.mistake(
    "You penalise each sentence by itself. May a long one make up for a short one?"
)
def penalty_by_sentence(counts, penalty):
    return no_penalty(counts, penalty) * np.mean([penalty(*row[8:]) for row in counts])


@corpus_bleu.mistake(
    "You add 1 to the counts, as sentence BLEU does. What should no match at all score here?"
)
def smoothed(counts, penalty):
    return corpus_bleu(np.vstack([counts, np.arange(10) < 8]), penalty)


@corpus_bleu.mistake(
    "Your penalty is too mild. Is it one of the things whose geometric mean is taken?"
)
def penalty_under_the_root(counts, penalty):
    return corpus_bleu(counts, lambda ours, theirs: penalty(ours, theirs) ** 0.25)


@corpus_bleu.alternative
def bleu_by_product(counts, penalty):
    *sums, ours, theirs = (sum(column) for column in zip(*counts.tolist(), strict=True))
    product = math.prod(sums[n] / max(sums[n + 4], 1) for n in range(4))
    return product**0.25 * penalty(ours, theirs) * 100


@exercise(
    points=2,
    since=2,
    banned=["sacrebleu"],
    library=["corpus_scores"],
    hints=[
        "Keep three arrays of six numbers: matches, the hypotheses' totals, and the references' "
        "totals. Add to them for every pair of sentences, and divide only at the end.",
        '`list(sentence.replace(" ", ""))` gives the characters. To count the reference\'s '
        "n-grams, call `precision` with its two sentences swapped.",
    ],
)
def corpus_chrf(hypotheses, references, precision):
    """chrF, from 0 to 100, for character n-grams with n from 1 to 6. Do not call sacrebleu.

    Remove all spaces first, and keep the case. For each n, add up the counts of all sentences
    before you divide. The score is 0 if nothing matches.

    hypotheses, references  equally many strings, each with at least 6 characters besides spaces
    precision               a correct `clipped_precision`; it also takes lists of characters
    returns                 a number
    """
    counts = np.zeros((6, 3))  # for each n: matches, and n-grams of the output and the reference
    for hypothesis, reference in zip(hypotheses, references, strict=True):
        written = list(hypothesis.replace(" ", ""))
        expected = list(reference.replace(" ", ""))
        for n in range(1, 7):
            matches, total = precision(written, expected, n)
            counts[n - 1] += [matches, total, len(expected) - n + 1]
    P = np.mean(counts[:, 0] / counts[:, 1])
    R = np.mean(counts[:, 0] / counts[:, 2])
    if P == 0:
        return 0.0
    return 100 * 5 * P * R / (4 * P + R)


@corpus_chrf.probe
def _(answer, rng):
    hypotheses, references = similar_sentences(rng)
    perfect = float(answer(references[:1], references[:1], clipped_precision))
    why = (
        f"It scores {perfect:.4g}. Are P and R both 1? Each divides by a number of n-grams, and k "
        "characters without spaces have k − n + 1 of them. If so, does your formula give 100?"
    )
    return {
        "a perfect translation scores 100": Finding(abs(perfect - 100) < 0.01, why),
        "the score of one sentence": answer(hypotheses[1:2], references[1:2], clipped_precision),
        "the score of three sentences": answer(hypotheses, references, clipped_precision),
        "the score when nothing matches": answer(["abc def"], ["uvw xyz"], clipped_precision),
    }


def precisions_and_recalls(hypotheses, references, precision, longest=6):
    def ratios(firsts, seconds):
        pairs = [
            (a.replace(" ", ""), b.replace(" ", "")) for a, b in zip(firsts, seconds, strict=True)
        ]
        counted = [[precision(*pair, n + 1) for n in range(longest)] for pair in pairs]
        return np.divide(*np.sum(counted, axis=0).T)

    return ratios(hypotheses, references), ratios(references, hypotheses)


def f_score(precisions, recalls, beta=2):
    P, R = np.mean(precisions), np.mean(recalls)
    return 100 * (1 + beta**2) * P * R / (beta**2 * P + R) if P else 0


@corpus_chrf.mistake("Precision counts more than recall in your score. Are P and R swapped?")
def favours_precision(hypotheses, references, precision):
    return corpus_chrf(references, hypotheses, precision)


@corpus_chrf.mistake("Precision and recall count equally in your score. Where are the 5 and the 4?")
def balanced_f_score(hypotheses, references, precision):
    return f_score(*precisions_and_recalls(hypotheses, references, precision), beta=1)


@corpus_chrf.mistake("Your n-grams include spaces. What should happen to those first?")
def keeps_spaces(hypotheses, references, precision):
    marked = ([text.replace(" ", "_") for text in side] for side in (hypotheses, references))
    return corpus_chrf(*marked, precision)


@corpus_chrf.mistake(
    "Right for one sentence, but you average the sentences' scores. Which comes first, adding or "
    "dividing?"
)
def chrf_by_sentence(hypotheses, references, precision):
    pairs = zip(hypotheses, references, strict=True)
    return np.mean([corpus_chrf([ours], [theirs], precision) for ours, theirs in pairs])


@corpus_chrf.mistake("You count n-grams of up to 5 characters. Does `range` include its end?")
def stops_at_five(hypotheses, references, precision):
    return f_score(*precisions_and_recalls(hypotheses, references, precision, longest=5))


@corpus_chrf.mistake("Your recall equals your precision. Whose n-grams does recall divide by?")
def recall_is_precision(hypotheses, references, precision):
    return 100 * np.mean(precisions_and_recalls(hypotheses, references, precision)[0])


@corpus_chrf.mistake("Right, unless nothing matches. What is 0 / 0, and what should you return?")
def undefined_without_matches(hypotheses, references, precision):
    return corpus_chrf(hypotheses, references, precision) or np.nan


@corpus_chrf.alternative
def chrf_in_two_passes(hypotheses, references, precision):
    return f_score(*precisions_and_recalls(hypotheses, references, precision))


@exercise(
    points=2,
    banned=["sacrebleu"],
    library=["paired_test", "bootstrap_interval"],
    hints=[
        "One resample is one array of row numbers, used to index both tables.",
        "`rng.integers(n, size=n)` draws n row numbers with replacement. Draw anew each time.",
    ],
)
def paired_bootstrap(counts_a, counts_b, score, samples, rng):
    """B's score minus A's, on each of `samples` resampled test sets. Do not call sacrebleu.

    A resampled test set has as many sentences as the real one, drawn uniformly with replacement.
    Both systems are scored on the same one. Any sentence can be drawn, the first and last too.

    counts_a, counts_b  [sentences, columns], NumPy; row i of both is about the same sentence
    score               score(counts [sentences, columns]) -> a number for that whole test set
    rng                 a np.random.Generator
    returns             [samples]
    """
    gaps = []
    for _ in range(samples):
        rows = rng.integers(len(counts_a), size=len(counts_a))
        gaps.append(score(counts_b[rows]) - score(counts_a[rows]))
    return np.array(gaps)


@paired_bootstrap.probe
def _(answer, rng):
    size = int(rng.integers(20, 30))
    varied, nothing = rng.normal(size=(size, 3)), np.zeros((size, 3))

    def gaps(a, b, samples, rng=rng):
        return np.asarray(answer(a, b, lambda counts: np.sum(counts[:, 0]), samples, rng), float)

    def drawn_fairly(sentence):
        """Once per resample, on average."""
        marked = nothing.copy()
        marked[sentence] = 1
        return between(0.6, gaps(nothing, marked, 200).mean(), 1.45, "Its mean number of draws")

    spread = gaps(nothing, varied, 400).std() / (varied[:, 0].std() * size**0.5)
    return {
        f"the gaps if the score is a sum, and B leads by 1 on each of {size} sentences": gaps(
            nothing, nothing + 1, 5
        ),
        "a system never differs from itself": bool(np.allclose(gaps(varied, varied, 20), 0)),
        "the gaps vary": bool(spread > 1e-6),
        "they vary as much as sampling with replacement makes them": between(
            0.8, spread, 1.2, "Your spread over the expected one"
        ),
        "the last sentence is drawn as often as any other": drawn_fairly(-1),
        "the first sentence is drawn as often as any other": drawn_fairly(0),
    }


@paired_bootstrap.mistake(
    "A system differs from itself in your test. Do both get the same sentences in a resample?"
)
def unpaired(counts_a, counts_b, score, samples, rng):
    size = len(counts_a)
    draws = rng.integers(size, size=(samples, 2, size))
    return [score(counts_b[b]) - score(counts_a[a]) for a, b in draws]


@paired_bootstrap.mistake(
    "Every resample gives the same gap. Do you draw anew each time, and can a sentence come twice?"
)
def only_shuffled(counts_a, counts_b, score, samples, rng):
    draws = [rng.permutation(len(counts_a)) for _ in range(samples)]
    return [score(counts_b[rows]) - score(counts_a[rows]) for rows in draws]


@paired_bootstrap.mistake("Your gaps are negative when B is better. Which is taken from which?")
def a_minus_b(counts_a, counts_b, score, samples, rng):
    return paired_bootstrap(counts_b, counts_a, score, samples, rng)


@paired_bootstrap.mistake(
    "You score single sentences and average. Is a corpus's BLEU the mean of its sentences'?"
)
def scores_each_sentence(counts_a, counts_b, score, samples, rng):
    each = np.array(
        [score(b[None]) - score(a[None]) for a, b in zip(counts_a, counts_b, strict=True)]
    )
    return rng.choice(each, (samples, len(each))).mean(axis=1)


@paired_bootstrap.mistake("`samples` is the number of test sets. How many sentences are in each?")
def wrong_size(counts_a, counts_b, score, samples, rng):
    draws = rng.integers(len(counts_a), size=(samples, samples))
    return [score(counts_b[rows]) - score(counts_a[rows]) for rows in draws]


@paired_bootstrap.mistake(
    "The last sentence is never drawn. Does `rng.integers` include its upper bound?"
)
def never_the_last(counts_a, counts_b, score, samples, rng):
    draws = rng.integers(len(counts_a) - 1, size=(samples, len(counts_a)))
    return [score(counts_b[rows]) - score(counts_a[rows]) for rows in draws]


@paired_bootstrap.mistake("The first sentence is never drawn. What is the number of the first row?")
def never_the_first(counts_a, counts_b, score, samples, rng):
    return never_the_last(counts_a[::-1], counts_b[::-1], score, samples, rng)


@paired_bootstrap.alternative
def resampled_together(counts_a, counts_b, score, samples, rng):
    both = np.stack([counts_a, counts_b], axis=1)
    resamples = (rng.choice(both, len(both)) for _ in range(samples))
    return [score(drawn[:, 1]) - score(drawn[:, 0]) for drawn in resamples]


@exercise(
    points=1,
    since=2,
    tolerance=0.01,
    hints=[
        "With a level of 0.95, you leave out 5% of the gaps. How many of them at each end?",
        "`np.quantile(gaps, 0.025)` is the value that has 2.5% of the gaps below it.",
    ],
)
def percentile_interval(gaps, level):
    """The interval that holds the middle `level` of the gaps, and whether zero is outside it.

    gaps     [samples], NumPy. Do not change it
    level    a share, such as 0.95
    returns  (low, high, significant). `significant` is True if the interval does not include 0
    """
    tail = (1 - level) / 2
    low, high = np.quantile(gaps, [tail, 1 - tail])
    return low, high, not low <= 0 <= high


@percentile_interval.probe
def _(answer, rng):
    gaps = rng.permutation(np.linspace(1, 3, 2001) ** 2) * rng.uniform(1, 2)  # all positive
    cases = {
        "B is better in every resample": (gaps, 0.95),
        "the level is 0.8": (gaps, 0.8),
        "each system wins half of the resamples": (gaps - np.median(gaps), 0.95),
        "A is better in every resample": (-gaps, 0.95),
        "every gap is 0": (0 * gaps, 0.95),
    }
    seen = {}
    for case, (values, level) in cases.items():
        low, high, significant = answer(values.copy(), level)
        seen[f"the interval when {case}"] = [float(low), float(high)]
        seen[f"`significant` when {case}"] = str(bool(significant))
    return seen


@percentile_interval.mistake("Your interval is too narrow. How much should each end leave out?")
def whole_tail_at_each_end(gaps, level):
    return percentile_interval(gaps, 2 * level - 1)


@percentile_interval.mistake("Right for a level of 0.95 only. Where do you use `level`?")
def always_95(gaps, level):
    return percentile_interval(gaps, 0.95)


@percentile_interval.mistake(
    "Both ends are near the smallest gap. `np.percentile` takes 0 to 100: what does `np.quantile`?"
)
def shares_as_percentages(gaps, level):
    low, high = np.percentile(gaps, [(1 - level) / 2, (1 + level) / 2])
    return low, high, not low <= 0 <= high


@percentile_interval.mistake("You notice only when B is better. What if A is clearly better?")
def one_sided(gaps, level):
    low, high, _ = percentile_interval(gaps, level)
    return low, high, low > 0


@percentile_interval.mistake("The interval is right. Is a gap significant if 0 is inside it?")
def verdict_inverted(gaps, level):
    low, high, significant = percentile_interval(gaps, level)
    return low, high, not significant


@percentile_interval.mistake(
    "Two identical systems differ significantly in your test. Does the interval from 0 to 0 "
    "include 0?"
)
def ends_not_included(gaps, level):
    low, high, _ = percentile_interval(gaps, level)
    return low, high, not low < 0 < high


@percentile_interval.alternative
def interval_by_sorting(gaps, level):
    dropped = int(len(gaps) * (1 - level) / 2)
    middle = sorted(gaps)[dropped : len(gaps) - dropped]
    return middle[0], middle[-1], middle[0] > 0 or middle[-1] < 0
