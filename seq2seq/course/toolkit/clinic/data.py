"""Short sentences of frequent words, which a very small model learns in a few seconds."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from seq2seq.data.batching import pad
from seq2seq.data.corpus import Corpus
from seq2seq.data.tokenizers import EOS_ID

Words = tuple[str, ...]
WordPair = tuple[Words, Words]
Batch = tuple[np.ndarray, np.ndarray]  # source and target, each [batch, time]

MARKERS = ["<pad>", "<unk>", "<s>", "</s>"]
LONGEST = 12  # words
PAIRS = 4300
BROKEN_PAGES = 4


class Vocabulary:
    """The words of one language. Each word is one token."""

    def __init__(self, sentences: Iterable[Words]) -> None:
        self.words = MARKERS + sorted({word for sentence in sentences for word in sentence})
        self._ids = {word: number for number, word in enumerate(self.words)}

    def __len__(self) -> int:
        return len(self.words)

    def encode(self, sentences: Iterable[Words]) -> np.ndarray:
        """[batch, time]. Each row ends with the end marker, and then padding."""
        return pad([[self._ids[word] for word in sentence] + [EOS_ID] for sentence in sentences])

    def decode(self, ids: Iterable[int]) -> list[str]:
        return [self.words[number] for number in ids]


class ClinicData:
    """Three parts of a corpus's training split. A run is given `train` and `validation`.

    `train` also holds a few synthetic broken pages, whose "translations" are one word, repeated.
    """

    def __init__(self, corpus: Corpus) -> None:
        pairs = _easiest([(_words(source), _words(target)) for source, target in corpus.train])
        rng = np.random.default_rng(0)
        pairs = [pairs[number] for number in rng.permutation(len(pairs))]
        self.source_words = Vocabulary(source for source, _ in pairs)
        self.target_words = Vocabulary(target for _, target in pairs)
        held_out = max(2, len(pairs) // 28)
        self.validation = pairs[:held_out]
        self.unseen = pairs[held_out : 2 * held_out]
        self.train = _with_broken_pages(pairs[2 * held_out :])

    def encode(self, pairs: Sequence[WordPair]) -> Batch:
        sources, targets = zip(*pairs, strict=True)
        return self.source_words.encode(sources), self.target_words.encode(targets)


def _words(sentence: str) -> Words:
    """In lower case, without punctuation."""
    return tuple(re.findall(r"\w+", sentence.lower()))


def _easiest(pairs: list[WordPair]) -> list[WordPair]:
    """The short pairs whose rarest word is the least rare. No source occurs twice."""
    counts = Counter(word for source, target in pairs for word in source + target)
    distinct = dict(pairs).items()
    short = [pair for pair in distinct if all(0 < len(side) <= LONGEST for side in pair)]
    short.sort(key=lambda pair: -min(counts[word] for word in pair[0] + pair[1]))
    return short[:PAIRS]


def _with_broken_pages(pairs: list[WordPair]) -> list[WordPair]:
    pairs = list(pairs)
    page_size = len(pairs) // 50
    for page in range(BROKEN_PAGES):
        start = (2 * page + 1) * len(pairs) // (2 * BROKEN_PAGES)
        word = pairs[start][1][-1]
        for number in range(start, start + page_size):
            pairs[number] = pairs[number][0], (word,) * LONGEST
    return pairs
