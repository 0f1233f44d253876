"""Print and draw a run's report, beside that of a healthy run."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from seq2seq import plots
from seq2seq.course.toolkit.clinic.report import Example, Report

ROWS = {  # a field of the report: its label and its format
    "training_loss": ("training loss, as the run computes it", ".2f"),
    "validation_loss": ("validation loss per real token", ".2f"),
    "loss_with_other_source": ("  with another sentence's source", ".2f"),
    "loss_with_reversed_source": ("  with the source's words reversed", ".2f"),
    "accuracy": ("accuracy with teacher forcing", ".0%"),
    "attention_on_padding": ("cross-attention on padding", ".0%"),
    "bleu": ("BLEU on the validation pairs", ".1f"),
    "unseen_bleu": ("BLEU on unseen pairs", ".1f"),
    "length_ratio": ("length, relative to the references", ".2f"),
    "ended": ("translations that end with </s>", ".0%"),
    "changed": ("translations that change on a second try", ".0%"),
}
WIDTH = 100  # characters


def show_report(report: Report, healthy: Report | None = None) -> Figure:
    """Print a run's numbers and samples, and draw its curves and attention beside `healthy`'s."""
    reports = [report, healthy] if healthy else [report]
    print(" " * 40 + "".join(f"{each.name:>12}" for each in reports))
    for field, (label, form) in ROWS.items():
        print(f"{label:40}" + "".join(f"{getattr(each, field):>12{form}}" for each in reports))
    pairs = {"a typical": report.typical_pair, "the largest": report.extreme_pair}
    for size, (source, target) in pairs.items():
        print(f"\nA training pair, from the batch with {size} gradient norm:")
        print(f"  {' '.join(source)}\n  {' '.join(target)}")
    for example in report.examples:
        print()
        _print_example(example)
    return _draw(report, healthy)


def _print_example(example: Example) -> None:
    aligned = {
        "decoder input": example.decoder_input,
        "target": example.target,
        "teacher forcing": example.forced,
    }
    widths = [max(map(len, column)) for column in zip(*aligned.values(), strict=True)]
    print(f"{'source':>15}  {' '.join(example.source)}")
    for label, words in aligned.items():
        print(f"{label:>15}  {' '.join(map(str.ljust, words, widths)).rstrip()}")
    translation = textwrap.shorten(" ".join(example.translation), WIDTH - 17, placeholder=" ...")
    print(f"{'free decoding':>15}  {translation}")


def _draw(report: Report, healthy: Report | None) -> Figure:
    figure, (above, below) = plots.figure(2, 3, size=(12, 7), height_ratios=[1, 1.25])
    _draw_curves(report, [*above, below[0]], color=plots.COLOURS["blue"], zorder=3)
    if healthy:
        _draw_curves(healthy, [*above, below[0]], color="#AAB3BE", linestyle="--")
    titles = ["training loss", "gradient norm", "update ratio", "validation loss"]
    for ax, title in zip([*above, below[0]], titles, strict=True):
        ax.set(title=title, xlabel="step")
    above[0].set_ylim(bottom=0)
    below[0].set_ylim(bottom=0)
    above[1].set(yscale="log", ylim=(1e-3, 100))
    above[2].set(yscale="log", ylim=(1e-6, 1))
    for ax in above[1:]:
        ax.minorticks_off()
    above[0].legend()
    plots.heatmap(report.self_attention, title="the decoder's self-attention", ax=below[1])
    corners = [-0.5, len(report.self_attention.target) - 0.5]
    below[1].plot(corners, corners, color=plots.COLOURS["orange"], linewidth=1)  # the diagonal
    plots.heatmap(report.cross_attention, title="cross-attention", ax=below[2])
    return figure


def _draw_curves(report: Report, axes: list[Axes], **style: Any) -> None:
    for ax, name in zip(axes, ["loss", "gradient norm", "update ratio"], strict=False):
        curve = report.curves[name]
        ax.plot(np.arange(len(curve)) + 1, curve, label=report.name, linewidth=1.2, **style)
    axes[-1].plot(*zip(*report.validation_curve.items(), strict=True), marker="o", **style)
