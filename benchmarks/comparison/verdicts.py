"""Whether a finding of the papers holds in our runs."""

from benchmarks.comparison.plan import BASELINES, by_seed
from seq2seq.course.evidence import Results


def seed_range(model: str, results: Results) -> float | None:
    """From the lowest BLEU to the highest, once every seed has a score."""
    scores = [results.get(name, {}).get("bleu") for name in by_seed(model)]
    return None if None in scores else max(scores) - min(scores)  # type: ignore[type-var, operator]


def verdict(better: str, worse: str, results: Results) -> str:
    """A gap counts if it exceeds both runs' intervals, and the range over seeds of any baseline."""
    if better not in results or worse not in results:
        return "not run"
    first, second = results[better], results[worse]
    if "diverged" in first and "diverged" in second:
        return "both diverged"
    if "diverged" in first or "diverged" in second:
        return "disagrees" if "diverged" in first else "agrees"
    ranges = [seed_range(model, results) or 0.0 for model in BASELINES]
    gap = first["bleu"] - second["bleu"]
    if abs(gap) <= max(first["bleu_interval"], second["bleu_interval"], *ranges):
        return "too close to tell"
    return "agrees" if gap > 0 else "disagrees"
