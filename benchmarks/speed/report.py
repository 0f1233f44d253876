"""The measurements as Markdown: `python -m benchmarks.speed.report FILE` prints stored ones."""

import json
import sys
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.tables import table

NAMES = {"transformer": "Transformer", "luong": "Luong with input feeding"}


def report(results: dict[str, Any]) -> str:
    parts = (_headline, _training, _choices, _search)
    return "\n\n".join(part(results) for part in parts)


def _headline(results: dict[str, Any]) -> str:
    rows = []
    for model, name in NAMES.items():
        peer, ours = (_speed(results[model][side]) for side in ("peer", "ours"))
        cells = [f"{peer:,.0f}", f"{ours:,.0f}", f"{ours / peer:.1f}×"]
        rows.append([f"{name}, training tokens/s", *cells, _memory(results[model])])
    peer, ours = (results["search"][side]["seconds"] for side in ("peer", "ours"))
    cells = [f"{peer:.1f}", f"{ours:.1f}", f"{peer / ours:.1f}×"]
    rows.append(["Beam 5 over 1,000 sentences, seconds", *cells, _memory(results["search"])])
    peer, ours = (results["learning"][side]["bleu"] for side in ("peer", "ours"))
    cells = [f"{peer:.1f}", f"{ours:.1f}", f"{ours - peer:+.1f}"]
    name = f"Transformer BLEU after {results['options']['minutes']:g} minutes"
    rows.append([name, *cells, _memory(results["learning"])])
    return table(["", "JoeyNMT", "Ours", "Gain", "Peak GB, JoeyNMT / ours"], rows)


def _training(results: dict[str, Any]) -> str:
    rows, best = [], results["products"]["tensorflow"]
    for model, name in NAMES.items():
        turns = results[model]
        peer, ours, unsorted = (_speed(turns[side]) for side in ("peer", "ours", "ours_unsorted"))
        by_round = zip(turns["ours"], turns["peer"], strict=True)
        ratios = ", ".join(f"{_speed([a]) / _speed([b]):.1f}×" for a, b in by_round)
        rate = ours * turns["ours"][0]["flops_per_token"] / 1e9
        parts = [f"{ours / unsorted:.1f}×", f"{unsorted / peer:.1f}×"]
        rows.append([name, ratios, *parts, f"{rate:.0f}", f"{rate / best:.0%}"])
    header = ["Training", "Each round", "From sorting by length", "From the rest", "GFLOP/s"]
    return table([*header, f"Share of the machine's {best:.0f}"], rows)


def _choices(results: dict[str, Any]) -> str:
    turns = results["transformer"]
    names = {"ours": "as shipped"} | {side: side for side in turns if side.startswith("without")}
    rows = [[name, f"{_speed(turns[side]):,.0f}"] for side, name in names.items()]
    return table(["Our Transformer", "Training tokens/s"], rows)


def _search(results: dict[str, Any]) -> str:
    ours, peer = results["search"]["ours"], results["search"]["peer"]
    timed = ours["scaling"] | {"1000,5": ours["seconds"]}
    cases = sorted((*map(int, case.split(",")), seconds) for case, seconds in timed.items())
    rows = [[f"{n:,}", beam, f"{s:.1f}", f"{1000 * s / n / beam:.1f}"] for n, beam, s in cases]
    return (
        table(["Sentences", "Beam", "Seconds", "Milliseconds per sentence and slot"], rows)
        + f"\n\nWith the same weights, JoeyNMT's search scores {peer['bleu']:.1f} BLEU and ours "
        f"{ours['bleu']:.1f}; {results['same_translations']} of the translations are identical."
    )


def _speed(turns: list[dict[str, Any]]) -> float:
    return mean(turn["tokens_per_second"] for turn in turns)


def _memory(sides: dict[str, Any]) -> str:
    def peak(turns: Any) -> float:
        return max(turn["peak_bytes"] for turn in (turns if isinstance(turns, list) else [turns]))

    return f"{peak(sides['peer']) / 1e9:.1f} / {peak(sides['ours']) / 1e9:.1f}"


if __name__ == "__main__":
    print(report(json.loads(Path(sys.argv[1]).read_text())))
