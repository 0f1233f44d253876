"""Charts that compare several models. Each takes a dictionary, whose keys name the models."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from seq2seq import plots
from seq2seq.data.corpus import Pair
from seq2seq.evaluation.scores import bleu_by_length


def plot_losses(losses: Mapping[str, Sequence[float]], steps: int | None = None) -> Figure:
    """A curve for each named list of losses that `train` returned for this number of steps.

    Without `steps`, a list has one loss for each step.
    """
    figure, ax = plots.figure(xlabel="step", ylabel="training loss")
    for name, curve in losses.items():
        steps_per_loss = steps / len(curve) if steps else 1
        plots.line(ax, steps_per_loss * np.arange(1, len(curve) + 1), curve, name)
    return figure


def plot_by_layer(
    measured: Mapping[str, Mapping[str, Sequence[float]]], logarithmic: Collection[str] = ()
) -> Figure:
    """A panel for each measurement, from `{model: {measurement: its value at each layer}}`.

    `logarithmic` names the measurements that get a logarithmic axis.
    """
    names = list(next(iter(measured.values())))
    size = (4.5 * len(names), 3.4)
    figure, axes = plots.figure(1, len(names), size=size, xlabel="layer", squeeze=False)
    for ax, name in zip(axes[0], names, strict=True):
        for model, values in measured.items():
            plots.line(ax, range(1, len(values[name]) + 1), values[name], model)
        ax.set(ylabel=name, yscale="log" if name in logarithmic else "linear")
    return figure


def plot_bleu_by_length(outputs: Mapping[str, Sequence[str]], pairs: Sequence[Pair]) -> Figure:
    """A curve for each model's translations of `pairs`, from the shortest third to the longest."""
    sources, references = zip(*pairs, strict=True)
    lengths = [len(source.split()) for source in sources]
    edges = np.quantile(lengths, [1 / 3, 2 / 3], method="lower").tolist()
    curves = {
        name: bleu_by_length(sources, translations, references, edges=edges)
        for name, translations in outputs.items()
    }
    return plots.quality_by_length(curves)


def plot_points(
    points: Mapping[str, Sequence[float]],
    xlabel: str,
    ylabel: str,
    levels: Mapping[str, float] | None = None,
) -> Figure:
    """A named point for each `(x, y)`, and a horizontal line for each of `levels`."""
    figure, ax = plots.figure(xlabel=xlabel, ylabel=ylabel)
    for name, (x, y) in points.items():
        ax.scatter(x, y, color=plots.COLOURS["blue"])
        ax.annotate(name, (x, y), (0, 7), textcoords="offset points", ha="center", size=9)
    for name, y in (levels or {}).items():
        ax.axhline(y, color=plots.COLOURS["orange"], linestyle="--", label=name)
    if levels:
        ax.legend()
    ax.margins(0.18)
    return figure
