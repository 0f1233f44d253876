"""Training speed, apart from the runs themselves, which share the machine."""

import tempfile

import seq2seq
from benchmarks.comparison.plan import CORPUS, experiments
from benchmarks.comparison.run import train_missing_parents, versions
from seq2seq.course.evidence import Result, Results

STEPS = 25


def speeds(results: Results) -> Result:
    """Target tokens per second of each model that has a result, after its first step."""
    corpus, measured = seq2seq.load_corpus(CORPUS), {}
    for each in experiments(results):
        if each.name == each.model and each.name in results:
            train_missing_parents(each, results)
            with tempfile.TemporaryDirectory() as out:
                run = seq2seq.train(each.model, corpus, out, steps=STEPS, settings=each.settings)
                first, *_, last = (row for row in run.metrics if "seconds" in row)
            tokens, seconds = (last[key] - first[key] for key in ("target_tokens", "seconds"))
            measured[each.name] = round(tokens / seconds)
    return {"tokens_per_second": measured, "versions": versions()}
