import io
import subprocess
import sys
import warnings

import matplotlib
import numpy as np
import pytest
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

from seq2seq import plots
from seq2seq._common.errors import UserError
from seq2seq.evaluation.alignment import AttentionMap
from seq2seq.evaluation.scores import LengthBucket
from seq2seq.plots import fonts
from seq2seq.plots.style import series

MARKUP = r"_$\oops^$<b>"  # matplotlib would hide it from a legend, and fail to parse it as maths
WEIGHTS = np.random.default_rng(0).dirichlet(np.ones(3), size=(2, 2, 2))
MAP = AttentionMap([f"▁{MARKUP}", "▁b", "c"], ["▁x", "▁y"], WEIGHTS)
ROWS = [
    {"step": 1, "loss": 3.0, "seconds": 1.0, "grad_norm": 20.0, "grad_norm_ratio": None},
    {"step": 2, "validation_loss": 2.5},
    {"step": 3, "loss": float("nan"), "seconds": 9.0, "grad_norm": 0.5},
]
PICTURES = {
    "heatmap": lambda: plots.heatmap(MAP, title=MARKUP),
    "grid": lambda: plots.heatmap_grid(MAP),
    "curves": lambda: plots.learning_curves({MARKUP: ROWS}),
    "length": lambda: plots.quality_by_length({MARKUP: [LengthBucket(1, 5, 9, 30.0)]}),
    "bars": lambda: plots.bars({MARKUP: 1.0}, errors={MARKUP: 0.1}, label=MARKUP),
    "matrix": lambda: plots.matrix([[1, np.nan]], [MARKUP], ["a", MARKUP]),
    "beam": lambda: plots.beam_tree([([MARKUP], -1.0, "finished")]),
    "diagram": lambda: plots.Diagram().box(MARKUP, 0, 0).figure(),
}


def texts(artist):
    return [text.get_text() for text in artist.findobj(Text)]


@pytest.mark.parametrize("name", PICTURES)
def test_markup_stays_text_and_global_settings_stay_put(name):
    before = matplotlib.rcParams["axes.grid"]
    figure = PICTURES[name]()
    figure.savefig(io.BytesIO(), dpi=30)
    assert MARKUP in texts(figure)
    assert matplotlib.rcParams["axes.grid"] == before


def test_heatmap_draws_the_chosen_head_and_true_links_on_given_axes():
    figure = Figure()
    ax = figure.subplots()
    assert plots.heatmap(MAP, layer=0, head=1, links={(1, 0)}, ax=ax) is figure
    merged = np.stack([WEIGHTS[0, 1, :, 0], WEIGHTS[0, 1, :, 1:].sum(-1)], axis=1)
    np.testing.assert_allclose(ax.images[0].get_array(), merged, rtol=1e-5)
    assert ax.lines[0].get_xydata().tolist() == [[1, 0]]


def test_grid_has_a_row_for_each_layer():
    panel = plots.heatmap_grid(MAP).axes[2]
    assert panel.get_xlabel() == "layer 1, head 0"
    np.testing.assert_allclose(panel.images[0].get_array(), WEIGHTS[1, 0], rtol=1e-5)


@pytest.mark.parametrize(("words", "shape"), [(8, (1, 4)), (15, (2, 2))])
def test_one_long_row_of_heads_is_drawn_as_two(words, shape):
    attention = AttentionMap(["a"] * words, ["b"], np.full((1, 4, 1, words), 1 / words))
    panel = plots.heatmap_grid(attention).axes[3]
    assert panel.get_gridspec().get_geometry() == shape
    assert panel.get_xlabel() == "layer 0, head 3"


def test_right_to_left_source_runs_leftwards_and_chinese_is_not_one_word():
    arabic = plots.heatmap(AttentionMap(["أحب", "القطة"], ["x"], [[0.5, 0.5]])).axes[0]
    chinese = plots.heatmap(AttentionMap(["▁我", "猫", ""], ["▁x"], [[1, 0, 0]]), words=True).axes[
        0
    ]
    assert arabic.xaxis_inverted() and not chinese.xaxis_inverted()
    assert [label.get_text() for label in chinese.get_xticklabels()] == ["我", "猫"]


def test_curves_place_validation_in_time_and_mark_divergence():
    training, validation = plots.learning_curves(ROWS, x="seconds").axes
    assert validation.lines[0].get_xydata().tolist() == [[5, 2.5]]
    assert "not finite" in texts(training)
    _, norm = plots.diagnostics(ROWS).axes  # no panel for what was not recorded
    assert norm.get_yscale() == "log"


def test_series_differ_without_colour():
    assert len({(str(series(i)["linestyle"]), series(i)["marker"]) for i in range(7)}) == 7


def test_a_legend_keeps_names_that_start_with_an_underscore():
    _, ax = plots.figure()
    ax.plot([0, 1], [0, 1], label="plain")
    for name in ("_first", None, "second", "_third"):
        plots.line(ax, [0, 1], [0, 1], name)
    names = [text.get_text() for text in ax.get_legend().get_texts()]
    assert names == ["plain", "_first", "second", "_third"]


def test_beam_tree_sorts_by_score_and_thickens_the_best_finished_path():
    nodes = [("b", -2, "kept"), ("a", -1, "kept"), ("bc", -3, "finished"), ("ad", -4, "finished")]
    ax = plots.beam_tree(nodes).axes[0]
    height = {text.get_text(): text.get_position()[1] for text in ax.texts}
    assert height["a"] > height["b"] and height["c"] > height["d"]
    thick = [patch.get_path().vertices[-1, 1] for patch in ax.patches if patch.get_linewidth() > 2]
    assert thick == pytest.approx([height["b"], height["c"]], abs=0.1)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plots.heatmap(MAP, links={(5, 0)}), "outside this sentence"),
        (lambda: plots.diagnostics(ROWS, ["gradnorm"]), "Did you mean 'grad_norm'"),
        (lambda: plots.learning_curves({"a": []}), "have none of"),
        (lambda: plots.matrix([[1, 2]], ["a", "b"], ["c"]), "one name for each row"),
        (lambda: plots.beam_tree([(["a", "b"], 0, "kept")]), "no parent"),
        (lambda: plots.beam_tree([(["a"], 0, "prune")]), "Did you mean 'pruned'"),
        (lambda: plots.beam_tree([([i], 0, "kept") for i in range(601)]), "1 to 600"),
    ],
)
def test_bad_input_is_named(draw, message):
    with pytest.raises(UserError, match=message):
        draw()


def test_save_follows_the_suffix(tmp_path):
    diagram = plots.Diagram().box("a", 0, 0)
    for suffix, start in {"PNG": b"\x89PNG", "pdf": b"%PDF", "svg": b"<?xml"}.items():
        assert plots.save(diagram, tmp_path / "new" / f"a.{suffix}").read_bytes().startswith(start)
    with pytest.raises(UserError, match="End the name in .png"):
        plots.save(diagram, tmp_path / "a.html")
    with pytest.raises(UserError, match="Cannot write"):
        plots.save(diagram, tmp_path / "new" / "a.pdf" / "b.png")


@pytest.mark.parametrize(("script", "word"), [("Chinese", "黑猫"), ("Devanagari", "बिल्ली")])
def test_installed_fonts_are_found(script, word):
    if not next(row.font for row in fonts.font_report() if row.script == script):
        pytest.skip(f"no {script} font is installed")
    figure = Figure()  # a plain one, so that matplotlib's own warning is heard
    plots.heatmap(AttentionMap([word], ["x"], [[1]]), ax=figure.subplots())
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        figure.savefig(io.BytesIO(), dpi=30)
    assert not [warning for warning in heard if "missing from font" in str(warning.message)]


def test_a_missing_font_is_named_once(monkeypatch, capsys):
    only_base = [(fonts.BASE_FAMILY, font_manager.findfont(fonts.BASE_FAMILY))]
    monkeypatch.setattr(fonts, "_installed", lambda: only_base)
    monkeypatch.setattr(fonts, "_family_with", fonts._family_with.__wrapped__)
    fonts._advise.cache_clear()
    plots.heatmap(AttentionMap(["黑", "猫"], ["बिल्ली"], [[1, 0]])).savefig(io.BytesIO(), dpi=30)
    notes = capsys.readouterr().err
    assert notes.count("Install Noto Sans CJK") == notes.count("Install Noto Sans Devanagari") == 1


@pytest.mark.full
def test_plots_and_scores_do_not_import_tensorflow():
    code = "import sys, seq2seq.plots; sys.exit('tensorflow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.full
def test_a_figure_shows_once_in_a_notebook_with_or_without_pyplot():
    import nbclient
    from nbformat.v4 import new_code_cell, new_notebook

    cells = [
        "from seq2seq import plots; plots.use_style(); plots.bars({'a': 1})",
        "import matplotlib.pyplot as plt; plt.close(plt.figure()); plots.bars({'a': 1})",
        "plots.Diagram().box('a', 0, 0)",
    ]
    notebook = nbclient.execute(new_notebook(cells=[new_code_cell(cell) for cell in cells]))
    for cell in notebook.cells:
        assert ["image/png" in output.get("data", {}) for output in cell.outputs] == [True]
