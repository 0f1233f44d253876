"""Several systems' translations of the same sentences: printed together, and scored."""

import functools
from collections.abc import Mapping, Sequence

import keras

from seq2seq.course.toolkit.stepping import Translate
from seq2seq.course.toolkit.translating import translate
from seq2seq.data.corpus import Corpus, Pair
from seq2seq.data.tokenizers import Tokenizer
from seq2seq.evaluation.significance import Comparison, paired_test

CAPTIONS = [  # written for this course in the style of Multi30k, which has none of them
    Pair("Un chien noir court sur la plage.", "A black dog runs on the beach."),
    Pair(
        "Deux enfants mangent une glace près d'une voiture rouge.",
        "Two children are eating ice cream near a red car.",
    ),
    Pair(
        "Une vieille femme en manteau vert lit un journal dans le train, tandis qu'un petit "
        "garçon regarde par la fenêtre.",
        "An old woman in a green coat reads a newspaper on the train while a little boy looks "
        "out the window.",
    ),
]


def example_pairs(corpus: Corpus) -> list[Pair]:
    """A short, a medium and a long pair that are not among the training pairs."""
    if corpus.name == "multi30k-fr-en":
        return CAPTIONS
    pairs = sorted(corpus.validation, key=lambda pair: len(pair.source))
    return [pairs[len(pairs) * tenths // 10] for tenths in (1, 5, 9)]


def show_side_by_side(texts: Mapping[str, Sequence[str]], rows: int | None = None) -> None:
    """Print the first sentence of each named list, then the second of each, up to `rows`."""
    width = max(map(len, texts))
    for row in list(zip(*texts.values(), strict=True))[:rows]:
        for name, text in zip(texts, row, strict=True):
            print(f"{name:>{width}}  {text}")
        print()


def show_outputs(translators: Mapping[str, Translate], pairs: Sequence[Sequence[str]]) -> None:
    """Print each source, its reference, and its translation by each function."""
    sources, references = zip(*pairs, strict=True)
    lines: dict[str, Sequence[str]] = {"source": sources, "reference": references}
    lines |= {name: translate(sources) for name, translate in translators.items()}
    show_side_by_side(lines)


def show_translations(
    models: Mapping[str, keras.Model], tokenizer: Tokenizer, pairs: Sequence[Pair]
) -> None:
    """Print each source, its reference, and each model's translation."""
    translators = {
        name: functools.partial(translate, model, tokenizer) for name, model in models.items()
    }
    show_outputs(translators, pairs)


def show_scores(
    outputs: Mapping[str, Sequence[str]], references: Sequence[str], tokenize: str | None = None
) -> dict[str, Comparison]:
    """Print each system's BLEU and chrF, with lesson 6's 95% bootstrap intervals.

    Returns `bleu`, `bleu_interval`, `chrf` and `chrf_interval` for each system, as attributes.
    `tokenize="moses:fr"` gives the papers' tokenised BLEU for French.
    """
    scores = {row.name: row for row in paired_test(outputs, references, tokenize=tokenize)}
    heading = f"{len(references)} sentences"
    width = max(map(len, [heading, *scores]))
    print(f"{heading:>{width}}{'tokenised BLEU' if tokenize else 'BLEU':>16}{'chrF':>14}")
    for name, row in scores.items():
        bleu = f"{row.bleu:.1f} ± {row.bleu_interval:.1f}"
        chrf = f"{row.chrf:.1f} ± {row.chrf_interval:.1f}"
        print(f"{name:>{width}}{bleu:>16}{chrf:>14}")
    return scores
