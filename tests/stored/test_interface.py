"""The names that the manual or the notebooks of a release showed still work.

`interface.json` holds those of commits af734d3 and 5da3fac, and of 0.2.0. A function has the
number of positional arguments that it was given, followed by the keywords that were shown.
Users never import `Run`, `Report` or `Workbook`. If one moves, correct its module in that file.
"""

import inspect
import json
from pathlib import Path
from pkgutil import resolve_name

import pytest
from typer.main import get_command

import seq2seq
from seq2seq.cli.app import app
from seq2seq.models.recipes import MODELS
from seq2seq.models.settings import ModelConfig
from seq2seq.pieces import CLASSES, FUNCTIONS
from seq2seq.training.config import TrainingConfig

RELEASED = json.loads(Path(__file__).with_name("interface.json").read_bytes())


@pytest.mark.parametrize("name", RELEASED["names"])
def test_a_released_name_takes_the_arguments_that_it_took(name):
    found = resolve_name(name)
    if RELEASED["names"][name] is None:  # not a function
        return
    count, *keywords = RELEASED["names"][name]
    signature = inspect.signature(found)
    signature.bind_partial(**dict.fromkeys(keywords))
    by_position = signature.bind_partial(*range(count)).arguments
    signature.bind(*range(count), **{each: None for each in keywords if each not in by_position})


@pytest.mark.parametrize("words", RELEASED["flags"])
def test_a_released_command_has_its_flags(words):
    command = get_command(app)
    for word in words.split():
        command = command.commands[word]
    flags = {flag for each in command.params for flag in each.opts + each.secondary_opts}
    assert flags >= set(RELEASED["flags"][words])


def test_settings_pieces_and_models_keep_their_names():
    assert seq2seq.build_model  # imports the layers, which declare the pieces
    assert {*CLASSES, *FUNCTIONS} >= set(RELEASED["pieces"])
    assert {*ModelConfig.model_fields, *TrainingConfig.model_fields} >= set(RELEASED["settings"])
    assert set(MODELS) >= set(RELEASED["models"])
