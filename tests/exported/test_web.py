"""The web export in a browser, opened from the disk, against the Python that it was made from."""

import base64
import json
import shutil

import keras
import numpy as np
import pytest
from browser import PHONE, faults_of, needs_browser, offline_tab, view

from seq2seq import UserError
from seq2seq.data import download
from seq2seq.data.corpus import Corpus, Pair
from seq2seq.data.tokenizers import train_tokenizer
from seq2seq.explorer.reader import Question
from seq2seq.exported import export_web, web, web_libraries, web_text
from seq2seq.models.recipes import resolve
from seq2seq.models.settings import ModelConfig
from seq2seq.models.translator import Translator
from seq2seq.runs.folder.run_folder import RunFolder
from seq2seq.runs.run import Run

needs_libraries = pytest.mark.skipif(
    not all(map(download.find, (web_libraries.RUNTIME, web_libraries.TOKENIZERS))),
    reason="Export once with --format web, which downloads its libraries",
)
TEXT = ["<2fr> the red cat sleeps", "<2de> le chat rouge dort, la la la", "été aaaa sleeping cats"]
SENTENCES = [
    "The red cat sleeps.",
    "THE CAT SLEEPS",
    "  cafe\u0301\u2028été\x85 aaaaa 猫が مرحبا ",
    "👍🏽 the 👩‍👩‍👧 cat 🇫🇷!",
    "Tom, see HTTPS://example.org/a_(b) or ann@example.org.",
    "2024 🙂",
    "<b> </s> <unk> <0x41> ▁a \ue000\ue002 $& __proto__",
]
READ = """async (question) => {
    const {browser} = JSON.parse(document.getElementById("state").textContent);
    window.model ??= (await import("browser/reader.js")).reader(browser);
    const reading = await model.read(0, question);
    for (const each of Object.values(reading.attention ?? {})) each.weights = [...each.weights];
    return reading;
}"""


def folder_of(path, name="speedrun", settings=None, pieces=None):
    """A multilingual run folder without weights, which is all that a refusal may need."""
    pairs = [Pair(TEXT[0], TEXT[2]), Pair(TEXT[1], TEXT[2])]
    corpus = Corpus("cats", pairs, pairs, pairs, target_languages=("de", "fr"))
    tokenizer = train_tokenizer(corpus, vocab_size=330)
    model = resolve(name, "tiny", {})[0].model_dump(mode="json") | (settings or {})
    data = {"name": "<i>cats", "synthetic": True, "length_ratio": 1.0, "multi_sentence_share": 0}
    data |= {"letterless_share": 0, "reads_lower_case": True, "target_languages": ["de", "fr"]}
    config = {"format_version": 1, "model": name, "pieces": pieces or {}, "data": data}
    config["model_config"] = model | {"vocab_size": tokenizer.vocab_size}
    path.mkdir()
    (path / "config.json").write_text(json.dumps(config))
    (path / "tokenizer.model").write_bytes(tokenizer.proto)
    return RunFolder.open(path)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A `speedrun` with random weights, large enough that no two tokens are nearly tied."""
    narrow = {"width": 12, "heads": 2, "feed_forward": 14, "encoder_layers": 1, "decoder_layers": 1}
    folder = folder_of(tmp_path_factory.mktemp("runs") / "cats", settings=narrow)
    keras.utils.set_random_seed(0)
    model, rng = Translator(ModelConfig(**folder.config["model_config"])), np.random.default_rng(0)
    for weight in model.weights:
        weight.assign_add(rng.normal(0, 0.5, weight.shape))
    return Run(folder, model)


@pytest.fixture(scope="module")
def exported(run, tmp_path_factory):
    out = tmp_path_factory.mktemp("exports") / "für dich [1]"
    export_web(run, out, language="fr")
    return out


@pytest.fixture(scope="module")
def tab():
    with offline_tab() as tab:
        yield tab


def in_browser(test):
    return pytest.mark.full(needs_browser(needs_libraries(test)))


@in_browser
def test_the_browser_reads_as_python_does(run, exported, tab):
    tab.goto((exported / "index.html").as_uri())
    changed = {"forced": [300], "removed": [1], "off": [["encoder", 0, 1], ["cross", 0, 0]]}
    questions = [Question(each, "fr") for each in SENTENCES]
    for question in [*questions, Question("the red cat", "de", **changed, beam=3)]:
        expected = run.reader().read(question)
        found = tab.evaluate(READ, json.loads(json.dumps(expected["question"])))
        assert found.keys() == expected.keys()
        for name in expected.keys() & {"text", "source", "ids", "rewritten", "isCutOff"}:
            assert found[name] == expected[name], (name, question)
    for name in ("probabilities", "unchanged"):
        assert found[name] == pytest.approx(expected[name], abs=1e-4)
    assert [node["ids"] for node in found["beam"]] == [node["ids"] for node in expected["beam"]]
    for kind in ("cross", "encoder", "decoder"):
        levels = np.frombuffer(base64.b64decode(expected["attention"][kind]["weights"]), "<u2")
        np.testing.assert_allclose(found["attention"][kind]["weights"], levels / 65535, atol=1e-4)


@in_browser
@pytest.mark.parametrize("kind", ["subword", "word", "character", "starter"])
def test_every_kind_of_vocabulary_gives_sentencepieces_ids(exported, tab, kind):
    if kind == "starter":
        tokenizer = RunFolder.open("starter").tokenizer()
    else:
        tokenizer = train_tokenizer(TEXT, kind, 330)
    script = web._as_script(json.dumps(web_text.tokenizer_json(tokenizer)).encode())
    (exported / kind).mkdir()
    (exported / kind / "tokenizer.json.js").write_bytes(script)
    shutil.copy(exported / "files" / "tokenizers.mjs.js", exported / kind)
    tab.goto((exported / "index.html").as_uri())
    code = """async ([folder, texts]) => {
        const tokenizer = await (await import("browser/tokenizer.js")).loadTokenizer(folder);
        const each = (ids) => [ids, tokenizer.decode(ids), tokenizer.subwords(ids)];
        return texts.map(tokenizer.encode).map(each);
    }"""
    expected = tokenizer.encode_all(SENTENCES)
    expected = [[ids, tokenizer.decode(ids), tokenizer.subwords(ids)] for ids in expected]
    assert tab.evaluate(code, [kind, SENTENCES]) == expected


@in_browser
def test_a_visitor_types_and_forces_a_word_on_a_phone(run, exported, tab):
    page = tab.context.new_page()
    faults, requests = faults_of(page), []
    page.on("request", lambda request: requests.append(request.url))
    view(page, PHONE, "dark")
    page.goto((exported / "index.html").as_uri())
    assert "<i>cats" in page.text_content("footer")
    assert not any("/files/" in url for url in requests)

    def translation():
        page.wait_for_selector(".panel[aria-busy=true]", state="detached", timeout=120_000)
        return page.text_content(".translation")

    def type_in(sentence):
        page.fill("#sentence", sentence)
        page.keyboard.press("Enter")
        return translation()

    sentence = "<img src=x> cat"
    assert [type_in(sentence)] == run.translate([sentence], beam=1, language="fr")
    page.locator(".queries .word").first.click()
    page.locator(".alternative").nth(1).click()
    page.wait_for_selector(".word.forced")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    type_in("cat " * 10**5)
    assert "limit" in page.text_content(".message.error")
    assert (page.locator("img, i").count(), faults) == (0, [])


@in_browser
def test_a_damaged_file_is_named_and_can_be_tried_again(exported, tab, tmp_path):
    copy = shutil.copytree(exported, tmp_path / "copy")
    model = copy / "files" / "model.onnx.js"
    whole = model.read_bytes()
    model.write_bytes(whole[:1000] + b"AAAA" + whole[1004:])
    tab.goto((copy / "index.html").as_uri())
    tab.fill("#sentence", "cat")
    tab.keyboard.press("Enter")
    assert "files/model.onnx.js" in tab.text_content(".message.error")
    model.write_bytes(whole)
    tab.keyboard.press("Enter")
    tab.wait_for_selector(".word", timeout=120_000)


@pytest.mark.parametrize(
    ("name", "pieces", "options", "cause"),
    [
        ("luong", None, [], "has encoder=.*decoder=luong"),
        ("transformer", {"sinusoids": "mine"}, [], "your own sinusoids"),
        ("transformer", None, ["--beam", 3], "--beam"),
        ("transformer", None, ["--language", "es"], "Unknown language"),
    ],
)
def test_what_a_browser_cannot_run_is_refused(command, tmp_path, name, pieces, options, cause):
    folder = folder_of(tmp_path / "run", name, pieces=pieces)
    result = command("export", folder.path, "--format", "web", "--out", tmp_path / "out", *options)
    with pytest.raises(UserError, match=cause):
        raise result.exception
    assert not (tmp_path / "out").exists()


def test_a_library_with_the_wrong_hash_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("SEQ2SEQ_DATA", str(tmp_path))
    (tmp_path / web_libraries.RUNTIME.name).write_bytes(b"something else")
    with pytest.raises(UserError, match="SHA-256"):
        export_web(folder_of(tmp_path / "run").path, tmp_path / "out")


def test_the_starters_credit_is_among_the_facts_on_its_page():
    facts = " ".join(value for _, value in web.card_rows(RunFolder.open("starter")))
    assert "tatoeba.org" in facts.lower() and "CC BY 2.0 FR" in facts
