"""The recipes' sizes, and what a mistaken setting is told."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

from seq2seq._common.errors import UserError
from seq2seq.cli.app import app
from seq2seq.models.recipes import MODELS, resolve
from seq2seq.models.translator import build_model


def parameters(size):
    result = CliRunner().invoke(app, ["models", "--size", size, "--json"], catch_exceptions=False)
    return {row["name"]: row["parameters"] for row in json.loads(result.stdout)}


@pytest.mark.slow
def test_paper_sizes_match_the_published_counts():
    counts = parameters("paper")
    assert list(counts) == list(MODELS) and len(counts) == 15
    published = {"transformer": 93.3e6, "transformer-big": 375.4e6, "rnmt-plus": 378.9e6}
    for name, count in published.items():
        assert counts[name] == pytest.approx(count, rel=0.01)


@pytest.mark.slow
def test_small_sizes_suit_a_laptop():
    counts = parameters("small")
    assert all(1e6 < count < 5.5e6 for count in counts.values()), counts
    assert round(counts["transformer"], -5) == 1.9e6


@pytest.mark.parametrize(
    ("model", "size", "settings", "message"),
    [
        ("transfomer", "tiny", {}, "Did you mean 'transformer'"),
        ("gnmt", "smal", {}, "Did you mean 'small'"),
        ("gnmt", "tiny", {"encoder": "conv2s"}, "Did you mean 'convs2s'"),
        ("transformer", "tiny", {"heads": 5}, "must be a multiple of heads=5"),
        ("transformer", "tiny", {"dropout": 1}, "dropout cannot be 1"),
        ("luong", "tiny", {"heads": 1}, "heads has no effect"),
        ("convs2s", "tiny", {"transparent": True}, "transparent has no effect"),
        ("convs2s", "paper", {"encoder_layers": 4}, "convolutions already"),
        ("luong", "tiny", {"dropout_kind": "variational"}, "Set a rate too"),
        ("luong", "tiny", {"score": "concat", "scaled_score": True}, "scales dot and general"),
        ("luong", "tiny", {"parts": {}}, "encoder_from"),
    ],
)
def test_a_bad_setting_is_explained(model, size, settings, message):
    with pytest.raises(UserError, match=message):
        resolve(model, size, settings)


@pytest.mark.parametrize("name", ["transformer", "universal"])
def test_a_tied_transformer_does_not_start_by_repeating_its_input(name):
    model = build_model(name, "tiny", settings={"tie_embeddings": True})
    ids = np.random.default_rng(0).integers(4, 1500, (8, 12))
    assert np.mean(np.argmax(model((ids, ids)), axis=-1) == ids) < 0.1
