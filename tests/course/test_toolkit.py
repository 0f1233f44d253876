"""The plain Keras code that the lessons share, and how a lesson stores what it trains."""

import keras
import numpy as np
import pytest
from keras import ops

import seq2seq
from seq2seq._common.stop_button import Interrupted
from seq2seq.course import toolkit
from seq2seq.course.lessons import find_lesson
from seq2seq.course.session.workbook import Workbook
from seq2seq.data import catalogue, download
from seq2seq.data.corpus import Pair
from seq2seq.data.tokenizers import train_tokenizer

PAIRS = [Pair("un chat", "a cat"), Pair("deux grands chiens", "two big dogs"), Pair("oui", "yes")]
TOKENIZER = train_tokenizer([text for pair in PAIRS for text in pair], "word")


class Copier(keras.Model):
    """At position t it writes the source's token t."""

    def call(self, inputs):
        source, decoder_input = inputs
        padded = ops.pad(source, [[0, 0], [0, 50]])[:, : ops.shape(decoder_input)[1]]
        return ops.one_hot(padded, TOKENIZER.vocab_size)


class Small(keras.Model):
    def __init__(self, squash=ops.tanh, rate=0.0):
        super().__init__()
        self.embedding = keras.layers.Embedding(TOKENIZER.vocab_size, 16)
        self.squash = squash
        self.dropout = keras.layers.Dropout(rate)
        self.to_logits = keras.layers.Dense(TOKENIZER.vocab_size)

    def call(self, inputs):
        source, decoder_input = inputs
        x = self.embedding(source[:, :1]) + self.embedding(decoder_input)
        return self.to_logits(self.dropout(self.squash(x)))


def test_a_batch_holds_the_source_the_shifted_target_and_the_target():
    [((source, decoder_input), target)] = toolkit.training_batches(TOKENIZER, PAIRS)
    decoded = zip(map(TOKENIZER.decode, source), map(TOKENIZER.decode, target), strict=True)
    assert sorted(decoded) == sorted(PAIRS)
    assert (decoder_input[:, 0] == 2).all() and (decoder_input[:, 1:] == target[:, :-1]).all()


def test_translations_come_in_order_and_stop_at_the_end_marker():
    sentences = ["deux grands chiens", "oui", "un chat", "oui"]
    assert toolkit.translate(Copier(), TOKENIZER, sentences) == sentences


@pytest.mark.full
def test_a_trained_model_translates_its_training_pairs():
    keras.utils.set_random_seed(0)
    model = Small()
    losses = toolkit.train(model, toolkit.training_batches(TOKENIZER, PAIRS, 2), 200, 0.05)
    sources, targets = zip(*PAIRS, strict=True)
    assert len(losses) == 10 and toolkit.translate(model, TOKENIZER, sources) == list(targets)


def test_true_links_go_from_french_to_english():
    pairs = seq2seq.load_corpus("primer-small", reverse=True).validation
    french, english = next(pair for pair in pairs if " chat " in pair.source)
    words = {
        (french.split()[i], english.split()[j])
        for i, j in toolkit.attention.true_links(french, english)
    }
    assert ("chat", "cat") in words


def add_steps(model, batches, steps):
    print("training")
    model.set_weights([weight + steps for weight in model.get_weights()])
    return [1.5, steps]


def test_a_model_is_trained_again_only_after_a_change(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    lesson = Workbook(find_lesson(4), "primer", {})

    def run(seed=0, steps=5, pairs=PAIRS, **design):
        keras.utils.set_random_seed(seed)
        model, batches = Small(**design), toolkit.training_batches(TOKENIZER, pairs)
        assert lesson.train_once(add_steps, model, batches, steps=steps) == [1.5, steps]
        np.testing.assert_array_equal(model.to_logits.bias, steps)
        return "training" in capsys.readouterr().out

    assert [run(), run()] == [True, False]
    changes = {"seed": 1, "steps": 6, "pairs": PAIRS[:2], "rate": 0.1, "squash": lambda x: 2 * x}
    for name, value in changes.items():
        assert run(**{name: value}), name


def test_an_interrupted_training_stores_nothing(tmp_path, monkeypatch):
    def stopped(model, batches, steps):
        raise KeyboardInterrupt

    monkeypatch.chdir(tmp_path)
    with pytest.raises(Interrupted, match="Rerun the cell"):
        Workbook(find_lesson(4), "primer", {}).train_once(stopped, Small(), [], steps=1)
    assert not list(tmp_path.rglob("*.npz"))


def test_offline_the_reversed_primer_stands_in_and_claims_about_real_text_are_skipped(
    monkeypatch, capsys
):
    def offline(files):
        if files:
            raise seq2seq.UserError("The server cannot be reached.")
        return []

    monkeypatch.setattr(download, "obtain_all", offline)
    lesson = Workbook(find_lesson(4), "multi30k-fr-en", {})
    corpus = lesson.corpus()
    assert (corpus.synthetic, corpus.source_language, corpus.target_language) == (True, "fr", "en")
    assert set(toolkit.example_pairs(corpus)) <= set(corpus.validation)
    lesson.claim(False, "about real text")
    lesson.claim(True, "about sums", needs_corpus=False)
    said = capsys.readouterr().out
    assert "uses the primer" in said and "Not tested without multi30k-fr-en: about real" in said
    assert "As the text says: about sums" in said


def test_an_optional_exercise_keeps_its_marks_in_earlier_editions(monkeypatch, capsys):
    monkeypatch.setattr(find_lesson(4).exercises["dot_score"], "optional_since", 2)
    for edition, shown, counts in [(1, "0/1", True), (2, "optional", False)]:
        Workbook(find_lesson(4), "primer", {}, edition).check("dot_score")
        assert f"dot_score   {shown}" in capsys.readouterr().out
        assert find_lesson(4).exercises["dot_score"].counts_in(edition) == counts


@pytest.mark.full
def test_the_example_sentences_are_not_from_the_corpus():
    if not catalogue.is_available("multi30k-fr-en"):
        pytest.skip("SEQ2SEQ_DATA does not hold multi30k-fr-en")
    corpus = catalogue.load("multi30k-fr-en")
    texts = {text for pair in corpus.train + corpus.validation + corpus.test for text in pair}
    assert not texts & {text for pair in toolkit.side_by_side.CAPTIONS for text in pair}
