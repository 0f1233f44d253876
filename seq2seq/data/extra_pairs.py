"""Two ways to get more from a corpus: pairs for training only, and the other direction."""

import math
import random
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from seq2seq._common.console import note
from seq2seq._common.errors import UserError
from seq2seq.data.cache.pair_file import collect
from seq2seq.data.catalogue import require_training_pairs
from seq2seq.data.corpus import Corpus, Pair
from seq2seq.data.inspection import show
from seq2seq.data.text import language_tag, normalise, tagged_language, untagged

MAX_WEIGHT = 100


def reverse_corpus(corpus: Corpus) -> Corpus:
    """Swap the sides of every split, so that the same pairs stay held out.

    Two sentences may share a translation. That becomes a source, and if it is held out, the
    training pair that has it too is dropped.
    """
    held_out = corpus.validation + corpus.test
    sources, targets = ({pair[side] for pair in held_out} for side in (0, 1))
    kept = collect(
        pair for pair in corpus.train if pair.target not in targets or pair.source in sources
    )
    if dropped := len(corpus.train) - len(kept):
        note(
            f"{corpus.name}, reversed: dropped {dropped:,} training pairs, because their "
            "sources are also in the validation or test set."
        )
    if corpus.train and not kept:
        raise UserError(
            f"Reversed, {corpus.name} has nothing to train on: it holds out every one of its "
            "translations. Add pairs, or give --validation and --test files."
        )
    return replace(
        corpus,
        train=swapped(kept),
        validation=swapped(corpus.validation),
        test=swapped(corpus.test),
        source_language=corpus.target_language,
        target_language=corpus.source_language,
        raw_references={},
    )


def swapped(pairs: Sequence[Pair]) -> list[Pair]:
    return collect(Pair(target, source) for source, target in pairs)


def check_extra(has_extra: bool, weight: float, tag: str | None) -> None:
    if not has_extra and (weight != 1 or tag):
        flag = "--extra-tag" if tag else "--extra-weight"
        raise UserError(f"{flag} has no pairs to apply to. Give --extra FILE too.")
    if not 0 < weight <= MAX_WEIGHT:
        raise UserError(
            f"--extra-weight {weight:g} is out of range. Give how often each pair counts: more "
            f"than 0, and {MAX_WEIGHT} at most."
        )
    if tag and tagged_language(f"{normalise(tag)} "):
        raise UserError(f"--extra-tag {tag} would ask for a language. Use another, such as '<bt>'.")


def with_extra(corpus: Corpus, extra: Corpus, weight: float, tag: str | None) -> Corpus:
    """Add `extra`'s training pairs, but none in which either side is a held-out sentence.

    A back-translated test reference has a new source, and would still give the answer away.
    Tagging synthetic sources is from Caswell et al. 2019.
    """
    require_training_pairs(extra)
    held_out = {untagged(side) for pair in corpus.validation + corpus.test for side in pair}
    unseen = collect(pair for pair in extra.train if held_out.isdisjoint(pair))
    if dropped := len(extra.train) - len(unseen):
        note(f"{extra.name}: dropped {dropped:,} pairs with a validation or test sentence.")
    tags = [_language_tag(corpus, extra), normalise(tag or "")]
    prefix = "".join(f"{each} " for each in tags if each)
    pairs = collect(Pair(prefix + source, target) for source, target in unseen)
    # A weight of 2.5 is every pair twice, and a fixed half of them once more.
    some = random.Random(0).sample(range(len(pairs)), math.ceil(round(weight % 1 * len(pairs), 6)))
    added = collect(chain(*[pairs] * int(weight), (pairs[i] for i in some)))
    example = f", such as {show(added[0])}" if added else "."
    note(f"{extra.name}: added {len(added):,} to {len(corpus.train):,} training pairs{example}")
    return replace(corpus, train=collect(chain(corpus.train, added)))


def _language_tag(corpus: Corpus, extra: Corpus) -> str:
    """The tag that `extra`'s sources need, if the corpus is multilingual."""
    languages = corpus.target_languages or (corpus.target_language,)
    fitting = [each for each in languages if each == extra.target_language] or [
        each for each in languages if each and each.partition("-")[0] == extra.target_language
    ]
    if corpus.target_languages and len(fitting) == 1:
        return language_tag(str(fitting[0]))
    if corpus.target_languages or (extra.target_language and all(languages) and not fitting):
        raise UserError(
            f"{extra.name} translates into {extra.target_language or 'an unnamed language'}, and "
            f"the corpus into {', '.join(map(str, languages))}. Give it a header of its two "
            "languages, in the order of the data's."
        )
    return ""
