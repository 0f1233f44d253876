"""Attention heatmaps: source across the top, target down the side, darker for more weight."""

from collections.abc import Sequence

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from seq2seq._common.errors import UserError
from seq2seq.evaluation.alignment import WORD_START, AttentionMap, Links
from seq2seq.plots.fonts import is_right_to_left, text_width
from seq2seq.plots.style import COLOURS, MUTED, SHADES, axes_or_new, figure, literal, styled

LONGEST_ROW = 48  # cells. A grid with one longer row is too wide to read on a page or a slide


@styled
def heatmap(
    attention: AttentionMap,
    *,
    layer: int | None = -1,
    head: int | None = None,
    words: bool = False,
    links: Links | None = None,
    title: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """One layer and head, counted from 0; None takes the mean over them.

    `words` merges subwords. `links`, the true (source word, target word) pairs, are marked
    with circles, and imply `words`.
    """
    if words or links is not None:
        attention = attention.words(split_unspaced=links is None)
    weights = attention.matrix(layer, head)
    cell = min(0.36, 18 / max(weights.shape))  # inches
    width, height = _inches(attention, cell)
    own = ax is None
    plot, ax = axes_or_new(ax, (width + 1.4, height + 0.9), title)
    image = _draw(ax, attention, weights, font_size=min(10, 56 * cell))
    if links:
        _circle_links(ax, links, weights.shape, cell)
    if own:
        plot.set_layout_engine("compressed")
        ax.set_xlabel("source", color=MUTED, labelpad=8)
        ax.set_ylabel("target", color=MUTED)
        _colour_bar(plot, image, [ax])
    return plot


@styled
def heatmap_grid(
    attention: AttentionMap, *, words: bool = False, title: str | None = None
) -> Figure:
    """Every head (columns) of every layer (rows), on one scale."""
    if words:
        attention = attention.words(split_unspaced=True)
    layers, heads, targets, sources = attention.weights.shape
    rows, columns = (1, layers) if heads == 1 else (layers, heads)
    if rows == 1 and columns % 2 == 0 and columns * sources > LONGEST_ROW:
        rows, columns = 2, columns // 2
    cell = min(0.2, 24 / max(columns * sources, rows * targets))
    width, height = _inches(attention, cell)
    size = (
        width + (columns - 1) * (cell * sources + 0.15) + 1,
        height + (rows - 1) * (cell * targets + 0.35) + 0.6,
    )
    plot, axes = figure(rows, columns, size=size, title=title, squeeze=False)
    plot.set_layout_engine("compressed", w_pad=0.06)
    for (layer, head), ax in zip(np.ndindex(layers, heads), axes.flat, strict=True):
        place = ax.get_subplotspec()
        weights, font_size = attention.weights[layer, head], min(8, 56 * cell)
        image = _draw(ax, attention, weights, font_size, place.is_first_row(), place.is_first_col())
        ax.spines[:].set(visible=True, color="#AAB3BE", linewidth=0.6)
        ax.xaxis.set_label_position("bottom")
        ax.set_xlabel(f"layer {layer}, head {head}", color=MUTED, fontsize=8)
    _colour_bar(plot, image, list(axes.flat))
    return plot


def labels(subwords: Sequence[str]) -> list[str]:
    """Subwords as a reader wants them: "·" marks one that continues a word."""
    if not any(subword.startswith(WORD_START) for subword in subwords):
        return list(subwords)
    shown = []
    for position, subword in enumerate(subwords):
        if subword.startswith(WORD_START) or subword == "</s>" or position == 0:
            shown.append(subword.removeprefix(WORD_START) or "␣")
        else:
            shown.append(f"·{subword}")
    return shown


def _inches(attention: AttentionMap, cell: float) -> tuple[float, float]:
    """The width and height of one heatmap with its labels."""
    above, beside = (0.09 * max(map(len, side)) for side in (attention.source, attention.target))
    return cell * len(attention.source) + beside, cell * len(attention.target) + above


def _draw(
    ax: Axes,
    attention: AttentionMap,
    weights: np.ndarray,
    font_size: float,
    label_source: bool = True,
    label_target: bool = True,
) -> AxesImage:
    image = draw_cells(ax, weights, 0, 1)
    if label_source:
        source = labels(attention.source)
        ax.set_xticks(range(len(source)), source, fontsize=font_size)
        widest = max(text_width(word, font_size) for word in source[:-1] or source)
        if widest > 2.2 * font_size / 72:
            angle = 50 if font_size == 10 else 90
            for label in ax.get_xticklabels():
                label.set(rotation=angle, ha="left", va="center", rotation_mode="anchor")
    if label_target:
        ax.set_yticks(range(len(attention.target)), labels(attention.target), fontsize=font_size)
    literal([*ax.get_xticklabels(), *ax.get_yticklabels()])
    if is_right_to_left(attention.source):
        ax.invert_xaxis()
    return image


def draw_cells(ax: Axes, values: np.ndarray, low: float | None, high: float | None) -> AxesImage:
    """A table of shaded cells with white lines between them. Labels go on the top and left."""
    image = ax.imshow(values, cmap=SHADES, vmin=low, vmax=high, interpolation="nearest")
    rows, columns = values.shape
    if max(rows, columns) <= 60:
        ax.hlines(np.arange(1, rows) - 0.5, -0.5, columns - 0.5, "white", linewidth=0.8)
        ax.vlines(np.arange(1, columns) - 0.5, -0.5, rows - 0.5, "white", linewidth=0.8)
    ax.grid(False)
    ax.spines[:].set_visible(False)
    ax.xaxis.tick_top()
    ax.xaxis.set_label_position("top")
    ax.tick_params(length=0, pad=5)
    ax.set(xticks=[], yticks=[])
    return image


def _circle_links(ax: Axes, links: Links, shape: tuple[int, ...], cell: float) -> None:
    for source, target in links:
        if not (0 <= source < shape[1] and 0 <= target < shape[0]):
            raise UserError(
                f"The link {(source, target)} is outside this sentence pair. Links are (source "
                "word, target word), and the map must be of the reference translation."
            )
    [rings] = ax.plot(*zip(*links, strict=True), "o", label="true alignment")
    rings.set(markersize=26 * cell, fillstyle="none", markeredgewidth=1.6, color=COLOURS["orange"])
    rings.set_path_effects([patheffects.withStroke(linewidth=2.8, foreground="white")])
    ax.legend(loc="upper right", bbox_to_anchor=(1, 0), handlelength=1, borderaxespad=0.2)


def _colour_bar(plot: Figure, image: AxesImage, axes: list[Axes]) -> None:
    bar = plot.colorbar(image, ax=axes, shrink=0.6, aspect=18, pad=0.03, ticks=[0, 0.5, 1])
    bar.set_label("attention weight", color=MUTED, fontsize=9)
    bar.ax.spines[:].set_visible(False)
    bar.ax.tick_params(length=0)
