"""python -m benchmarks.explorer: the processor time of the explorer's answers, with `starter`.

The sentences are the first 50 test sources of `tatoeba-en-fr` that have ten words.
"""

import statistics
import time
from typing import Any

import seq2seq
from seq2seq.explorer.reader import Question

CHANGES: dict[str, dict[str, Any]] = {
    "A new sentence": {},
    "Without a word": {"removed": [1]},
    "With a beam of 5": {"beam": 5},
}


def main() -> None:
    sources = dict.fromkeys(pair.source for pair in seq2seq.load_corpus("tatoeba-en-fr").test)
    sentences = [text for text in sources if len(text.split()) == 10][:50]
    reader = seq2seq.load_run("starter").reader()
    reader.read(Question("The first answer traces the model."))
    for label, change in CHANGES.items():
        seconds = []
        for sentence in sentences:
            start = time.process_time()
            reader.read(Question(sentence, **change))
            seconds.append(time.process_time() - start)
        print(f"{label}: median {statistics.median(seconds):.2f} s, longest {max(seconds):.2f} s")


if __name__ == "__main__":
    main()
