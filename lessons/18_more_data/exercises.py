"""Exercises of lesson 18: filters, a mixture, back-translation and distillation."""

import re
from collections import Counter

import numpy as np

from seq2seq.course import exercise
from seq2seq.course.exercises.findings import Finding
from seq2seq.course.model_probes import Spy, until_false

ENGLISH = ["a", "dog", "runs", "on", "the", "grass", "two", "men", "sit", "by", "red", "boat"]
FRENCH = [
    "un",
    "chien",
    "court",
    "sur",
    "de",
    "herbe",
    "deux",
    "hommes",
    "près",
    "du",
    "lac",
    "été",
]


def words(rng, vocabulary, count):
    """Different words, in a random order."""
    return rng.permutation(vocabulary)[:count].tolist()


def sentences(rng, vocabulary, count):
    """Different sentences of three words."""
    return [
        f"{first} {' '.join(words(rng, vocabulary, 2))}" for first in words(rng, vocabulary, count)
    ]


def listed(pairs):
    """Pairs as plain lists, whatever kind of sequence held them."""
    return [list(pair) for pair in pairs]


class Logged:
    """A stand-in for a model, which notes what it is asked and insists on a list."""

    def __init__(self, answers):
        self.answers, self.calls = answers, []

    def __call__(self, texts):
        if isinstance(texts, str):
            raise TypeError("The model takes a list of sentences, not one string.")
        self.calls.append(list(texts))
        return [self.answers.get(text, "???") for text in self.calls[-1]]


@exercise(
    points=2,
    hints=[
        "One loop over the pairs, with a `continue` for each rule. `text.lower().split()` gives "
        "the words.",
        "Divide the longer side's length by the shorter's, so that one test serves for both.",
        "Keep a set of the (source words, target words) seen so far. Lists cannot go into a set, "
        "but tuples can.",
    ],
)
def plausible_pairs(pairs, max_ratio, max_copied):
    """The pairs that break none of four rules, unchanged and in their order.

    The words of a sentence are `sentence.lower().split()`. Drop a pair if

    1. either side has no words;
    2. one side has more than `max_ratio` times as many words as the other;
    3. of the target's words, repeats included, a share above `max_copied` are in the source too;
    4. an earlier pair has the same words, in the same order, on both sides.

    pairs    a list of (source, target)
    returns  a list of (source, target)
    """
    kept, seen = [], set()
    for source, target in pairs:
        given, written = tuple(source.lower().split()), tuple(target.lower().split())
        shorter, longer = sorted([len(given), len(written)])
        if shorter == 0 or longer > max_ratio * shorter or (given, written) in seen:
            continue
        seen.add((given, written))
        if sum(word in given for word in written) / len(written) <= max_copied:
            kept.append((source, target))
    return kept


@plausible_pairs.probe
def _(answer, rng):
    en, fr = words(rng, ENGLISH, 9), words(rng, FRENCH, 9)
    good = [(en[:4], fr[:5]), (en[2:5], fr[1:4]), (en[4:8], fr[5:9])]
    loud, longer = [word.upper() for word in en], [word + "ing" for word in fr[:3]]
    cases = {
        "correct pairs": [*good, (loud[:3], ["", *fr[3:6]])],
        "pairs with a blank side": [([], fr[:1]), good[0], (en[:1], ["", ""]), ([], [])],
        "a target of 7 words for 3, and a source of 7 for 3": [
            (en[:3], fr[:7]),
            good[0],
            (en[:7], fr[:3]),
        ],
        "6 words for 3, and 3 for 6": [(en[:3], fr[:6]), (en[:6], fr[:3])],
        "a copy, a copy in capitals, and a copy with one word changed": [
            (en[:4], en[:4]),
            (en[:3], loud[:3]),
            good[1],
            (en[:4], [*en[:3], fr[0]]),
        ],
        "targets with 2 of 4 words copied, 3 of 4, and 3 of 8": [
            (en[:4], en[:2] + fr[:2]),
            (en[:8], en[:3] + fr[:1]),
            (en[:4], en[:3] + fr[:5]),
        ],
        "a target that copies one word three times in four": [(en[:4], en[:1] * 3 + fr[:1])],
        "a target whose words are only parts of the source's": [(longer, fr[:3])],
        "repeats": [good[0], good[1], good[0], (loud[:4], ["", *fr[:5]])],
        "one source with two translations": [(en[:4], fr[:4]), (en[:4], fr[3::-1])],
    }
    return {
        f"what is kept of {name} (max_ratio 2, max_copied 0.5)": listed(
            answer([(" ".join(source), " ".join(target)) for source, target in pairs], 2.0, 0.5)
        )
        for name, pairs in cases.items()
    } | {
        "what is kept of 7 words for 3 and of a copy (max_ratio 3, max_copied 1)": listed(
            answer([(" ".join(en[:3]), " ".join(fr[:7])), (en[0], en[0])], 3.0, 1.0)
        )
    }


def by_rules(pairs, max_ratio, max_copied, **changed):
    """The solution, with some of its parts replaced."""
    parts = {
        "split": lambda text: tuple(text.lower().split()),
        "blank": lambda s, t: not s or not t,
        "lopsided": lambda s, t: max(len(s) / len(t), len(t) / len(s)) > max_ratio,
        "copied": lambda s, t: sum(word in s for word in t) / len(t) > max_copied,
        "key": lambda pair, s, t: (s, t),
    } | changed
    kept, seen = [], set()
    for pair in pairs:
        s, t = map(parts["split"], pair)
        key = parts["key"](pair, s, t)
        if not (parts["blank"](s, t) or parts["lopsided"](s, t) or parts["copied"](s, t)):
            kept += [] if key in seen else [pair]
            seen.add(key)
    return kept


@plausible_pairs.mistake("A blank side makes you divide by zero. Which rule must come first?")
def blank_not_first(pairs, max_ratio, max_copied):
    return by_rules(pairs, max_ratio, max_copied, blank=lambda s, t: False)


@plausible_pairs.mistake("You catch a long target, but not a long source. Which side is longer?")
def long_targets_only(pairs, max_ratio, max_copied):
    return by_rules(pairs, max_ratio, max_copied, lopsided=lambda s, t: len(t) / len(s) > max_ratio)


@plausible_pairs.mistake("You catch a long source, but not a long target. Which side is longer?")
def long_sources_only(pairs, max_ratio, max_copied):
    return by_rules(pairs, max_ratio, max_copied, lopsided=lambda s, t: len(s) / len(t) > max_ratio)


@plausible_pairs.mistake("You drop a ratio of exactly `max_ratio`. Is that more than `max_ratio`?")
def ratio_at_the_limit(pairs, max_ratio, max_copied):
    return by_rules(pairs, max_ratio - 1e-9, max_copied)


@plausible_pairs.mistake("You drop a share of exactly `max_copied`. Is that above `max_copied`?")
def share_at_the_limit(pairs, max_ratio, max_copied):
    return by_rules(pairs, max_ratio, max_copied - 1e-9)


@plausible_pairs.mistake("A copy in capitals gets past you. What are a sentence's words?")
def case_matters(pairs, max_ratio, max_copied):
    return by_rules(pairs, max_ratio, max_copied, split=lambda text: tuple(text.split()))


@plausible_pairs.mistake("You catch only exact copies. What if one word was changed?")
def exact_copies_only(pairs, max_ratio, max_copied):
    return by_rules(pairs, max_ratio, max_copied, copied=lambda s, t: s == t)


@plausible_pairs.mistake("You measure the share of the source's words. Whose does rule 3 count?")
def share_of_the_source(pairs, max_ratio, max_copied):
    def copied(s, t):
        return sum(word in t for word in s) / len(s) > max_copied

    return by_rules(pairs, max_ratio, max_copied, copied=copied)


@plausible_pairs.mistake("A word that is copied three times counts once. What does a set forget?")
def copied_as_sets(pairs, max_ratio, max_copied):
    def copied(s, t):
        return len(set(s) & set(t)) / len(t) > max_copied

    return by_rules(pairs, max_ratio, max_copied, copied=copied)


@plausible_pairs.mistake(
    'You find "a" in "cat". Do you look for a word in the source\'s words, or in its text?'
)
def copied_as_substrings(pairs, max_ratio, max_copied):
    def copied(s, t):
        return sum(word in " ".join(s) for word in t) / len(t) > max_copied

    return by_rules(pairs, max_ratio, max_copied, copied=copied)


@plausible_pairs.mistake(
    "You drop a second translation of the same source. Is a repeat the same on one side, or both?"
)
def one_for_each_source(pairs, max_ratio, max_copied):
    return by_rules(pairs, max_ratio, max_copied, key=lambda pair, s, t: s)


@plausible_pairs.mistake(
    "A repeat with other capitals or spaces gets past you. Do you remember the texts, or the words?"
)
def exact_repeats_only(pairs, max_ratio, max_copied):
    return by_rules(pairs, max_ratio, max_copied, key=lambda pair, s, t: pair)


@plausible_pairs.mistake("The pairs come back in lower case. What would the model learn to write?")
def lower_cased(pairs, max_ratio, max_copied):
    return [(s.lower(), t.lower()) for s, t in plausible_pairs(pairs, max_ratio, max_copied)]


@plausible_pairs.alternative
def plausible_by_dictionary(pairs, max_ratio, max_copied):
    first = {}
    for pair in pairs:
        first.setdefault(tuple(re.sub(r"\s+", " ", side).strip().lower() for side in pair), pair)
    kept = []
    for sides, pair in first.items():
        s, t = (side.split() for side in sides)
        if s and t and 1 / max_ratio <= len(s) / len(t) <= max_ratio:
            kept += [pair] if np.isin(t, s).mean() <= max_copied else []
    return kept


def overlap(hypothesis, reference):
    """How many of the reference's words the hypothesis has, as a percentage."""
    wanted = reference.split()
    return 100 * sum(word in hypothesis.split() for word in wanted) / len(wanted)


@exercise(
    points=1,
    hints=[
        "First translate all the sources, in one call. Then go through the translations and the "
        "pairs side by side (`zip`).",
        "The model's translation is the hypothesis, and the pair's target is the reference.",
    ],
)
def agreement_scores(pairs, translate, similarity):
    """For each pair, how well the model's own translation of the source agrees with the target.

    pairs       a list of (source, target)
    translate   takes a list of sources, and gives a list of translations. Call it only once
    similarity  similarity(hypothesis, reference) is a number; the pair's target is the reference
    returns     a list with a number for each pair, in their order
    """
    translations = translate([source for source, _ in pairs])
    return [similarity(own, target) for own, (_, target) in zip(translations, pairs, strict=True)]


@agreement_scores.probe
def _(answer, rng):
    sources, fr = sentences(rng, ENGLISH, 3), words(rng, FRENCH, 10)
    model = Logged({s: " ".join(fr[i : i + 3]) for i, s in enumerate(sources)})
    targets = [" ".join(fr[start:stop]) for start, stop in [(1, 5), (1, 3), (4, 9), (7, 10)]]
    pairs = list(zip([*sources, sources[0]], targets, strict=True))
    scores = answer(pairs, model, overlap)
    return {"the scores": list(scores), "the number of calls of translate": len(model.calls)}


@agreement_scores.mistake(
    "Every score is 0: you compare sentences of different languages, or translate the wrong side. "
    "Which two sentences are both in the target language?"
)
def across_languages(pairs, translate, similarity):
    translations = translate([source for source, _ in pairs])
    return [similarity(own, source) for own, (source, _) in zip(translations, pairs, strict=True)]


@agreement_scores.mistake("The model's translation stands as your reference. Which comes first?")
def swapped(pairs, translate, similarity):
    return agreement_scores(pairs, translate, lambda own, target: similarity(target, own))


@agreement_scores.mistake(
    "The scores are right, but you translate a sentence at a time. How does a model get its speed?"
)
def one_call_each(pairs, translate, similarity):
    return [agreement_scores([pair], translate, similarity)[0] for pair in pairs]


@agreement_scores.mistake("You hand `translate` one string. What does it take?")
def a_bare_string(pairs, translate, similarity):
    return [similarity(translate(source), target) for source, target in pairs]


@agreement_scores.mistake("A source that comes twice gets one score. What does a dictionary drop?")
def through_a_dictionary(pairs, translate, similarity):
    return agreement_scores(list(dict(pairs).items()), translate, similarity)


@agreement_scores.alternative
def agreement_by_map(pairs, translate, similarity):
    sources, targets = zip(*pairs, strict=True)
    return np.array(list(map(similarity, translate(sources), targets)))


@exercise(
    points=2,
    since=2,
    hints=[
        "`pairs[i - 1]` is the pair before pair i. For i = 0 it is the last one.",
        "Call `score` twice: on the decoys to get the threshold, and on the pairs themselves.",
    ],
)
def drop_misaligned(pairs, score, share):
    """The pairs that score higher than misaligned pairs do, unchanged and in their order.

    Make a decoy from each source and the target of the pair before it; the first source gets the
    last target. The threshold is `np.quantile` of the decoys' scores, at `share`. Keep the pairs
    whose own score is above the threshold.

    pairs    a list of (source, target)
    score    takes a list of (source, target), and gives a list of numbers. Higher is better
    share    the share of the decoys that the threshold must drop, such as 0.9
    returns  a list of (source, target)
    """
    decoys = [(source, pairs[i - 1][1]) for i, (source, _) in enumerate(pairs)]
    threshold = np.quantile(score(decoys), share)
    scores = score(pairs)
    return [pair for pair, value in zip(pairs, scores, strict=True) if value > threshold]


@drop_misaligned.probe
def _(answer, rng):
    pairs = list(zip(words(rng, FRENCH, 9), words(rng, ENGLISH, 9), strict=True))
    own = dict(zip(pairs, rng.permutation([5, 25, 45, 55, 60, 65, 75, 85, 95]), strict=True))
    as_decoy = dict(zip(dict(pairs), rng.permutation(9) * 10, strict=True))

    scored = set()

    def score(some):
        scored.update(map(tuple, some))
        return [float(own.get((s, t), as_decoy.get(s, 0))) for s, t in some]

    case = "what is kept when the decoys score 0, 10, ..., 80, and share is"
    kept = {f"{case} {share}": listed(answer(list(pairs), score, share)) for share in (0.3, 0.75)}
    return kept | {"the decoys, in alphabetical order": listed(sorted(scored - set(pairs)))}


@drop_misaligned.mistake("Each decoy has the target of the pair after it. Which one should it get?")
def next_target(pairs, score, share):
    return drop_misaligned(pairs[::-1], score, share)[::-1]


@drop_misaligned.mistake(
    "You drop that share of the pairs themselves, even if all are correct. Whose scores set the "
    "threshold? Does each decoy have the target of another pair?"
)
def threshold_from_the_pairs(pairs, score, share):
    threshold = np.quantile(score(pairs), share)
    return [pair for pair in pairs if score([pair])[0] > threshold]


@drop_misaligned.mistake("Your threshold lets `share` of the decoys pass. Should it not drop them?")
def share_that_passes(pairs, score, share):
    return drop_misaligned(pairs, score, 1 - share)


@drop_misaligned.mistake(
    "Your threshold is near the lowest decoy's score. `np.percentile` counts from 0 to 100. Does "
    "`share`?"
)
def as_a_percentile(pairs, score, share):
    return drop_misaligned(pairs, score, share / 100)


@drop_misaligned.mistake("You keep a pair that scores exactly the threshold. Is that above it?")
def at_the_threshold(pairs, score, share):
    return drop_misaligned(pairs, score, share - 1e-9)


@drop_misaligned.mistake("You keep the pairs with the lowest scores. Is a high score good, or bad?")
def keeps_the_worst(pairs, score, share):
    best = drop_misaligned(pairs, score, share)
    return [pair for pair in pairs if pair not in best]


@drop_misaligned.alternative
def drop_with_one_call(pairs, score, share):
    sources, targets = zip(*pairs, strict=True)
    decoys = list(zip(sources, targets[-1:] + targets[:-1], strict=True))
    own, others = np.reshape(score(pairs + decoys), (2, -1))
    return [pairs[i] for i in np.flatnonzero(own > np.percentile(others, 100 * share))]


@exercise(
    points=2,
    hints=[
        "Write a helper that takes `count` pairs from one corpus, and call it for each.",
        "`divmod(count, len(corpus))` says how many whole copies fit, and how many pairs remain to "
        "be drawn without replacement.",
        "`rng.permutation(n)` gives the numbers below n in a random order: use them as indices, "
        "both to draw the remainder and to shuffle the result.",
    ],
)
def mix_corpora(corpora, counts, rng):
    """A shuffled training set with exactly `counts[i]` pairs from `corpora[i]`.

    Use each corpus as evenly as can be: how often any two of its pairs appear may differ by 1 at
    most. So 7 from a corpus of 3 is every pair twice, and one of them, chosen at random, once
    more. Do not change the corpora.

    corpora  a list of lists of (source, target); none is empty
    counts   a list with a whole number for each corpus, 0 or more
    rng      a `np.random.Generator`, and the only source of randomness that you may use
    returns  one list of (source, target), in a random order
    """
    mixture = []
    for corpus, count in zip(corpora, counts, strict=True):
        copies, remainder = divmod(count, max(len(corpus), 1))  # a filter may have left no pair
        mixture += corpus * copies + [corpus[i] for i in rng.permutation(len(corpus))[:remainder]]
    return [mixture[i] for i in rng.permutation(len(mixture))]


@mix_corpora.probe
def _(answer, rng):
    sizes, counts = [12, 60, 5, 4], [int(rng.integers(41, 44)), int(rng.integers(28, 33)), 0, 4]
    corpora = [
        [(f"source {c}.{i}", f"cible {c}.{i}") for i in range(n)] for c, n in enumerate(sizes)
    ]
    given, seed = [list(corpus) for corpus in corpora], int(rng.integers(2**31))

    def mixed(corpora, seed):
        mixture = answer(corpora, list(counts), np.random.default_rng(seed))
        return [tuple(map(str, pair)) for pair in mixture]

    first = mixed(given, seed)
    again, other = (mixed([list(each) for each in corpora], s) for s in (seed, seed + 1))
    times = [[first.count(pair) for pair in corpus] for corpus in corpora]
    origins = [pair[0].partition(".")[0] for pair in first]
    changes = sum(a != b for a, b in zip(origins, origins[1:], strict=False))
    uneven = max(times, key=np.ptp)
    return {
        "the number of pairs from each corpus": [sum(each) for each in times],
        "the number of pairs in all": len(first),
        "each corpus is used evenly": Finding(
            np.ptp(uneven) <= 1,
            f"One pair appears {max(uneven)} times, and another of its corpus {min(uneven)}.",
        ),
        "the corpora are shuffled together": Finding(
            changes > 12, f"Only {changes} of {len(first)} pairs follow one from another corpus."
        ),
        "another seed chooses other pairs": Counter(first) != Counter(other),
        "the same seed gives the same list": first == again,
        "the corpora are unchanged": given == corpora,
    }


def shuffled(pairs, rng):
    return [pairs[i] for i in rng.permutation(len(pairs))]


def joined(corpora, counts, take):
    return [pair for each in zip(corpora, counts, strict=True) for pair in take(*each)]


@mix_corpora.mistake(
    "You draw with replacement, so some pairs come up often and others never. How many whole "
    "copies of the corpus fit into its count?"
)
def with_replacement(corpora, counts, rng):
    drawn = joined(corpora, counts, lambda c, n: [c[i] for i in rng.integers(len(c), size=n)])
    return shuffled(drawn, rng)


@mix_corpora.mistake("A small corpus falls short of its count. How can 3 pairs give 7?")
def never_repeated(corpora, counts, rng):
    return shuffled(joined(corpora, counts, lambda c, n: shuffled(c, rng)[:n]), rng)


@mix_corpora.mistake("You take whole copies only. What becomes of the remainder?")
def whole_copies(corpora, counts, rng):
    return shuffled(joined(corpora, counts, lambda c, n: c * (n // len(c))), rng)


@mix_corpora.mistake(
    "You always take a corpus's first pairs. Files are often sorted, by length or by topic: which "
    "pairs would the model never see?"
)
def from_the_top(corpora, counts, rng):
    return shuffled(joined(corpora, counts, lambda c, n: [c[i % len(c)] for i in range(n)]), rng)


@mix_corpora.mistake(
    "One corpus follows the other. What would a model that read them in that order remember?"
)
def not_shuffled(corpora, counts, rng):
    return joined(corpora, counts, lambda c, n: mix_corpora([c], [n], rng))


@mix_corpora.mistake("The same seed gives another list. Is `rng` your only source of randomness?")
def own_chance(corpora, counts, rng):
    return mix_corpora(corpora, counts, np.random.default_rng())


@mix_corpora.mistake("You shuffle the caller's own lists. What does `rng.shuffle` work on?")
def shuffled_in_place(corpora, counts, rng):
    for corpus in corpora:
        rng.shuffle(corpus)
    return from_the_top(corpora, counts, rng)


@mix_corpora.alternative
def mix_by_resize(corpora, counts, rng):
    parts = [np.resize(rng.permutation(c), (n, 2)) for c, n in zip(corpora, counts, strict=True)]
    return rng.permutation(np.concatenate(parts))


@exercise(
    points=2,
    hints=[
        "Choose the sentences first, then translate them all at once, then build the pairs.",
        "`dict.fromkeys(sentences)` removes repeats and keeps the order; a set does not.",
        "The model that will train on these pairs learns to write their *second* side. Which of "
        "your two sentences did a person write?",
    ],
)
def back_translated_pairs(monolingual, translate_back, held_out, tag):
    """Training pairs for the forward model, made from text in the target language alone.

    Use each different sentence once, in order, but none that is held out. Drop a pair whose
    back-translation is "", or is exactly the sentence again, letter for letter.

    monolingual     a list of sentences in the target language
    translate_back  takes a list of those, and gives a list in the source language. Call it only
                    once, and only on sentences that you need
    held_out        a list of (source, target), on which the forward model will be scored
    tag             such as "<bt>": it goes before each source, with a space. If it is "", the
                    source has neither
    returns         a list of (source, target)
    """
    references = {target for _, target in held_out}
    targets = [text for text in dict.fromkeys(monolingual) if text not in references]
    prefix = f"{tag} " if tag else ""
    made = zip(translate_back(targets), targets, strict=True)
    return [(prefix + source, target) for source, target in made if source not in ("", target)]


@back_translated_pairs.probe
def _(answer, rng):
    english, french = sentences(rng, ENGLISH, 8), sentences(rng, FRENCH, 8)
    back = dict(zip(french, english, strict=True)) | {french[5]: "", french[6]: french[6]}
    held_out = [("what a person wrote", french[4]), ("and another", french[7])]

    def made(rows, tag="<bt>", model=None):
        texts = [french[row] for row in rows]
        return listed(answer(texts, model or Logged(back), list(held_out), tag))

    model = Logged(back)
    made([0, 4, 1, 0, 2], model=model)
    return {
        "the pairs from three sentences": made([0, 1, 2]),
        "the pairs with an empty tag": made([2, 1, 0], ""),
        "the pairs when a sentence comes twice": made([3, 0, 3, 1]),
        "the pairs when the second of three is a held-out target": made([0, 4, 1]),
        "the pairs when the first back-translation is empty": made([5, 2, 3]),
        "the pairs when the second back-translation is a copy": made([1, 6, 3]),
        "the number of calls of translate_back": len(model.calls),
        "the sentences that it was asked for": model.calls[0] if model.calls else None,
    }


def untagged_pairs(monolingual, translate_back, held_out):
    return back_translated_pairs(monolingual, translate_back, held_out, "")


def tagged(text, tag):
    return f"{tag} {text}" if tag else text


@back_translated_pairs.mistake(
    "The machine's sentence is your target, so the model would learn to write its errors, and in "
    "the wrong language. Which way does the forward model translate?"
)
def wrong_way_round(monolingual, translate_back, held_out, tag):
    return [(tagged(t, tag), s) for s, t in untagged_pairs(monolingual, translate_back, held_out)]


@back_translated_pairs.mistake("Your tag is on the target. Should the model read it, or write it?")
def tag_on_the_target(monolingual, translate_back, held_out, tag):
    return [(s, tagged(t, tag)) for s, t in untagged_pairs(monolingual, translate_back, held_out)]


@back_translated_pairs.mistake("The tag runs into the first word. What should stand between them?")
def no_space(monolingual, translate_back, held_out, tag):
    return [(tag + s, t) for s, t in untagged_pairs(monolingual, translate_back, held_out)]


@back_translated_pairs.mistake("With an empty tag, your sources start with a space. Should they?")
def stray_space(monolingual, translate_back, held_out, tag):
    return [(f"{tag} {s}", t) for s, t in untagged_pairs(monolingual, translate_back, held_out)]


@back_translated_pairs.mistake(
    "A held-out reference gets into training, under a new source. Which side of `held_out` is in "
    "the language of `monolingual`?"
)
def leaks(monolingual, translate_back, held_out, tag):
    return back_translated_pairs(monolingual, translate_back, [], tag)


@back_translated_pairs.mistake("A sentence that comes twice gives two pairs. How many should it?")
def repeats_kept(monolingual, translate_back, held_out, tag):
    made = {t: s for s, t in back_translated_pairs(monolingual, translate_back, held_out, tag)}
    return [(made[text], text) for text in monolingual if text in made]


@back_translated_pairs.mistake(
    "Empty and copied back-translations get through. Do you test the source before it has its tag?"
)
def tested_after_tagging(monolingual, translate_back, held_out, tag):
    targets = [t for t in dict.fromkeys(monolingual) if t not in dict(held_out).values()]
    return [(tagged(s, tag), t) for s, t in zip(translate_back(targets), targets, strict=True)]


@back_translated_pairs.mistake(
    "After a dropped sentence, every source meets the wrong target. Do you filter one list and "
    "then zip it with the other?"
)
def shifted(monolingual, translate_back, held_out, tag):
    pairs = tested_after_tagging(monolingual, translate_back, held_out, "")
    sources = [tagged(s, tag) for s, t in pairs if s not in ("", t)]
    return list(zip(sources, [t for _, t in pairs], strict=False))


@back_translated_pairs.mistake(
    "The pairs are right, but you translate sentences that you then throw away. Which step is the "
    "costly one, and what could come before it?"
)
def translates_everything(monolingual, translate_back, held_out, tag):
    made = dict(zip(monolingual, translate_back(monolingual), strict=True))
    return back_translated_pairs(monolingual, lambda texts: map(made.get, texts), held_out, tag)


@back_translated_pairs.mistake(
    "After a repeated or held-out sentence, every source meets the wrong target. Do you zip the "
    "translations with the list that you translated, or with all of `monolingual`?"
)
def zipped_with_everything(monolingual, translate_back, held_out, tag):
    needed = [t for t in dict.fromkeys(monolingual) if t not in dict(held_out).values()]
    made = zip(translate_back(needed), monolingual, strict=False)
    return [(tagged(s, tag), t) for s, t in made if s not in ("", t)]


@back_translated_pairs.alternative
def back_translated_in_a_loop(monolingual, translate_back, held_out, tag):
    wanted = []
    for text in monolingual:
        if text not in wanted and all(text != pair[1] for pair in held_out):
            wanted.append(text)
    sources = translate_back(wanted)
    return [
        [f"{tag} {sources[i]}".strip(), text]
        for i, text in enumerate(wanted)
        if sources[i] and sources[i] != text
    ]


@exercise(
    points=3,
    since=2,
    hints=[
        "Follow the diagram: the reverse model, the synthetic pairs, the mixture, and then the "
        "forward model. `train` makes both models. Only their pairs differ.",
        "The reverse model reads the real pairs' targets, and writes their sources.",
        "`mix` needs two counts. Take the number of synthetic pairs from the list that "
        "`make_pairs` returns, because it may have dropped some sentences.",
    ],
)
def train_with_back_translation(real, monolingual, train, make_pairs, mix, repeats, reverse=None):
    """Train a forward model on each real pair `repeats` times, and each synthetic pair once.

    real         a list of (source, target)
    monolingual  a list of sentences in the target language
    train        train(pairs) gives a new model, which translates from first sides to second sides
    make_pairs   make_pairs(monolingual, reverse) gives the synthetic pairs, as in exercise 5
    mix          mix(corpora, counts) gives one shuffled list, as in exercise 4
    reverse      a model from the target language to the source language. If it is None, first
                 train one on the real pairs
    returns      (forward, reverse), the two models
    """
    if reverse is None:
        swapped = [(target, source) for source, target in real]
        reverse = train(swapped)
    synthetic = make_pairs(monolingual, reverse)
    counts = [repeats * len(real), len(synthetic)]
    forward = train(mix([real, synthetic], counts))
    return forward, reverse


@train_with_back_translation.probe
def _(answer, rng):
    return until_false(rules_of_back_translation(answer, rng))


def rules_of_back_translation(answer, rng):
    french, english = sentences(rng, FRENCH, 8), sentences(rng, ENGLISH, 8)
    real = list(zip(french[:3], english[:3], strict=True))
    synthetic = list(zip(french[3:7], english[3:7], strict=True))  # one sentence is dropped
    train = Spy(lambda pairs: Logged({}))
    make_pairs = Spy(lambda monolingual, reverse: list(synthetic))
    mix = Spy(lambda corpora, counts: from_the_top(corpora, counts, rng))

    def given(call):
        return [tuple(pair) for pair in train.calls[call][0][0]]

    result = answer(list(real), english[3:], train, make_pairs, mix, 3)
    yield "without `reverse`, it trains two models", len(train.calls) == 2
    (_, reverse), (_, forward) = train.calls
    is_swapped = sorted(given(0)) == sorted(pair[::-1] for pair in real)
    yield "the first learns the real pairs, from target to source", is_swapped
    asked = [(list(texts), model) for (texts, model), _ in make_pairs.calls]
    yield "that model back-translates `monolingual`, once", asked == [(english[3:], reverse)]
    times = Counter(given(1))
    has_synthetic = all(times[pair] for pair in synthetic)
    shares = [pair for arguments, _ in mix.calls for pair in zip(*arguments, strict=False)]
    is_cut = any(0 < count < len(corpus) for corpus, count in shares)
    yield "it asks `mix` for all of each corpus", has_synthetic or not is_cut
    yield "the second learns the synthetic pairs", has_synthetic
    yield "it gets each of them once", all(times[pair] == 1 for pair in synthetic)
    yield "it also learns the real pairs", all(times[pair] for pair in real)
    is_repeated = times == Counter(3 * real + synthetic)
    yield "it gets each of those `repeats` times, and nothing else", is_repeated
    yield "its pairs come from `mix`", mix.calls and given(1) == mix.calls[-1][1]
    is_pair = isinstance(result, tuple | list)
    yield "it returns `forward, reverse`", is_pair and list(result) == [forward, reverse]

    ready = Logged({})
    result = answer(list(real), english[3:], train, make_pairs, mix, 1, ready)
    is_used = make_pairs.calls[-1][0][1] is ready and result[1] is ready
    yield "a `reverse` that is given is used, and returned", is_used
    yield "only the forward model is trained then", len(train.calls) == 3


def varied_round(real, monolingual, train, make_pairs, mix, repeats, reverse=None, **changed):
    """The solution, with some of its parts replaced."""
    parts = {
        "swap": lambda pairs: [pair[::-1] for pair in pairs],
        "synthetic": lambda pairs: pairs,
        "counts": lambda synthetic: [repeats * len(real), len(synthetic)],
    } | changed
    reverse = reverse or train(parts["swap"](real))
    synthetic = parts["synthetic"](make_pairs(monolingual, reverse))
    return train(mix([real, synthetic], parts["counts"](synthetic))), reverse


@train_with_back_translation.mistake(
    "Your reverse model would translate forwards. Which language must it read?"
)
def never_swapped(*given):
    return varied_round(*given, swap=list)


@train_with_back_translation.mistake(
    "The forward model does not get the synthetic pairs. Do you ask `mix` for all of them? "
    "And do you leave them as `make_pairs` returns them, (source, target)?"
)
def synthetic_swapped(*given):
    return varied_round(*given, synthetic=lambda pairs: [pair[::-1] for pair in pairs])


@train_with_back_translation.mistake(
    "`mix` gives you only a few pairs. Is a count a number of pairs, or of copies of a corpus?"
)
def counts_the_copies(*given):
    return varied_round(*given, counts=lambda _: [given[5], 1])


@train_with_back_translation.mistake(
    "Some synthetic pairs come twice. `make_pairs` may drop sentences: which list do you count?"
)
def counts_the_sentences(real, monolingual, *given):
    counts = [given[3] * len(real), len(monolingual)]
    return varied_round(real, monolingual, *given, counts=lambda _: counts)


@train_with_back_translation.mistake(
    "Your forward model never reads a source that a person wrote. Which two corpora do you mix?"
)
def only_synthetic(*given):
    return varied_round(*given, counts=lambda synthetic: [0, len(synthetic)])


@train_with_back_translation.mistake(
    "A count is a number of pairs. How many are `repeats` copies of all the real pairs?"
)
def real_pairs_once(real, *given):
    return varied_round(real, *given, counts=lambda synthetic: [len(real), len(synthetic)])


@train_with_back_translation.mistake(
    "The pairs are right, but one corpus follows the other. Which argument shuffles them together?"
)
def joined_unmixed(real, monolingual, train, make_pairs, mix, repeats, reverse=None):
    def join(corpora, counts):
        return repeats * corpora[0] + corpora[1]

    return varied_round(real, monolingual, train, make_pairs, join, repeats, reverse)


@train_with_back_translation.mistake("Both models are right. In which order do you return them?")
def reverse_first(*given):
    return varied_round(*given)[::-1]


@train_with_back_translation.mistake(
    "You replace the caller's reverse model with a new one. When should you train one?"
)
def always_trains_a_reverse_model(*given):
    return varied_round(*given[:6])


@train_with_back_translation.alternative
def round_by_repeating(real, monolingual, train, make_pairs, mix, repeats, reverse=None):
    reverse = reverse or train([[pair[1], pair[0]] for pair in real])
    corpora = [make_pairs(monolingual, reverse), real * repeats]
    return [train(mix(corpora, [len(corpus) for corpus in corpora])), reverse]


@exercise(
    points=2,
    optional_since=2,
    hints=[
        "List the different sources, ask the teacher once, and keep its answers in a dictionary by "
        "source. Then go through the pairs.",
        "`max(candidates, key=...)` gives the first of the best, which is the teacher's favourite "
        "among them.",
    ],
)
def distilled_pairs(pairs, teacher, similarity=None):
    """The same pairs in the same order, each with its target replaced by one of the teacher's.

    Without `similarity`, take the teacher's best. With it, take the candidate that is most like
    that pair's own target; of several that tie, the one that the teacher ranks higher.

    pairs       a list of (source, target). A source may come again, with another target
    teacher     takes a list of sources, and gives for each a list of translations, best first.
                Call it only once, and ask about each different source only once
    similarity  None, or similarity(hypothesis, reference): the higher, the more alike
    returns     a list of (source, translation)
    """
    sources = list(dict.fromkeys(source for source, _ in pairs))
    candidates = dict(zip(sources, teacher(sources), strict=True))

    def chosen(source, target):
        if similarity is None:
            return candidates[source][0]
        return max(candidates[source], key=lambda text: similarity(text, target))

    return [(source, chosen(source, target)) for source, target in pairs]


@distilled_pairs.probe
def _(answer, rng):
    one, two, three = sentences(rng, ENGLISH, 3)
    a, b, c, d, e, f, g = words(rng, FRENCH, 7)
    lists = {
        one: [f"{a} {b}", f"{c} {d}", f"{e} {f}"],
        two: [f"{g}", f"{a}", f"{a} {b} {f} {g}"],
        three: [f"{a} {g}", f"{b} {c}", f"{c} {b}"],
    }
    pairs = [(one, f"{c} {d} {g}"), (two, f"{a} {b} {c}"), (one, f"{e}"), (three, f"{b} {c} {d}")]
    teacher = Logged(lists)
    # The teacher's best is neither first nor last in the alphabet, nor shortest, nor longest.
    tied = Logged({one: [f"m m {a}", f"z {a}", f"a a a a {a}", f"n n {a}"]})
    return {
        "the pairs without a similarity": listed(answer(list(pairs), teacher)),
        "the pairs with one": listed(answer(list(pairs), Logged(lists), overlap)),
        "the pair when all candidates tie": listed(answer([(one, a)], tied, overlap)),
        "the number of calls of the teacher": len(teacher.calls),
        "the sources that it was asked about": sorted(teacher.calls[0]) if teacher.calls else None,
    }


@distilled_pairs.mistake("Each target is a whole list of candidates. Which of them is the best?")
def whole_lists(pairs, teacher, similarity=None):
    best = distilled_pairs(pairs, lambda texts: [[each] for each in teacher(texts)])
    return distilled_pairs(pairs, teacher, similarity) if similarity else best


@distilled_pairs.mistake("You take the teacher's last candidate. Which end of its list is best?")
def worst_first(pairs, teacher, similarity=None):
    return distilled_pairs(pairs, lambda texts: [each[::-1] for each in teacher(texts)], similarity)


@distilled_pairs.mistake(
    "A source that comes twice gives only one pair. Do you go through the pairs, or the sources?"
)
def one_pair_a_source(pairs, teacher, similarity=None):
    return distilled_pairs(list(dict(pairs).items()), teacher, similarity)


@distilled_pairs.mistake(
    "After a repeated source, the translations are a row out. The teacher answered once for each "
    "different source: do you zip that with all the pairs?"
)
def a_row_out(pairs, teacher, similarity=None):
    lists = teacher(list(dict(pairs)))
    rows = zip(pairs, lists, strict=False)
    return [distilled_pairs([p], lambda _, each=each: [each], similarity)[0] for p, each in rows]


@distilled_pairs.mistake("You always take the teacher's best. Where do you use `similarity`?")
def never_nearest(pairs, teacher, similarity=None):
    return distilled_pairs(pairs, teacher)


@distilled_pairs.mistake("The candidate stands as your reference. Which argument comes first?")
def target_as_hypothesis(pairs, teacher, similarity=None):
    return distilled_pairs(pairs, teacher, similarity and (lambda a, b: similarity(b, a)))


@distilled_pairs.mistake(
    "Two pairs with one source get the same candidate. Should each not look at its own target?"
)
def chosen_once_a_source(pairs, teacher, similarity=None):
    chosen = dict(one_pair_a_source(pairs, teacher, similarity))
    return [(source, chosen[source]) for source, _ in pairs]


@distilled_pairs.mistake(
    "The pairs are right, but the teacher translates a repeated source again. What does that cost?"
)
def asked_twice(pairs, teacher, similarity=None):
    sources = [source for source, _ in pairs]
    lists = dict(zip(sources, teacher(sources), strict=True))
    return distilled_pairs(pairs, lambda texts: map(lists.get, texts), similarity)


TIE = "Of candidates that tie, you take {}. Which of them does the teacher rank highest?"


def tie_broken_by(order, pairs, teacher, similarity):
    def reordered(texts):
        return [order(each) if similarity else each for each in teacher(texts)]

    return distilled_pairs(pairs, reordered, similarity)


@distilled_pairs.mistake(TIE.format("the last in the alphabet, as comparing (score, text) does"))
def tie_by_last_text(pairs, teacher, similarity=None):
    return tie_broken_by(lambda texts: sorted(texts, reverse=True), pairs, teacher, similarity)


@distilled_pairs.mistake(TIE.format("the first in the alphabet"))
def tie_by_first_text(pairs, teacher, similarity=None):
    return tie_broken_by(sorted, pairs, teacher, similarity)


@distilled_pairs.mistake(TIE.format("the last in the teacher's list"))
def tie_by_lowest_rank(pairs, teacher, similarity=None):
    return tie_broken_by(lambda texts: texts[::-1], pairs, teacher, similarity)


@distilled_pairs.alternative
def distilled_by_argmax(pairs, teacher, similarity=None):
    sources = sorted({pair[0] for pair in pairs})
    lists, result = teacher(sources), []
    for source, target in pairs:
        texts = lists[sources.index(source)]
        scores = [similarity(text, target) if similarity else 0 for text in texts]
        result.append([source, texts[np.argmax(scores)]])
    return result
