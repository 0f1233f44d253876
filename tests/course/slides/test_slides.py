"""Kept executions, equations, and which parts of a lesson become slides."""

import base64
import io
import re
import subprocess
import sys

import pytest
from browser import IS_CHROMIUM, LAPTOP, PHONE, faults_of, needs_browser, offline_tab, view
from bs4 import BeautifulSoup
from fontTools.ttLib import TTFont
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from PIL import Image
from typer.testing import CliRunner

from seq2seq import plots
from seq2seq._common.errors import UserError
from seq2seq.cli.app import app
from seq2seq.course.authoring import solved_run
from seq2seq.course.lessons import find_lessons
from seq2seq.course.slides import equations, excerpts
from seq2seq.course.slides.decks import deck
from seq2seq.course.slides.outline import LINES, ROWS, Slide, outline
from seq2seq.course.slides.references import with_references
from seq2seq.evaluation.alignment import AttentionMap


def edit(path, old, new):
    assert old in path.read_text("utf-8")
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


def slides_command(lesson, executions, *options):
    out = executions.folder.parent / "slides"
    places = ["--from", lesson.folder, "--cache", executions.folder, "--out", out]
    return ["slides", *map(str, places), *options], out / f"{lesson.name}.html"


def slides_of(html):
    return BeautifulSoup(html, "html.parser").select(".slide")


def test_a_lesson_runs_again_only_when_its_code_changes(lesson, executions, kernel):
    def runs(*options):
        command, _ = slides_command(lesson, executions, *options)
        assert CliRunner().invoke(app, command).exit_code == 0
        return len(kernel)

    assert [runs("--no-run"), runs(), runs()] == [0, 1, 1]
    edit(lesson.source, "One is not enough.", "One will not do.")
    (lesson.folder / "diagrams.py").write_text("")
    assert runs() == 1
    assert "One will not do." in deck(lesson, executions)
    edit(lesson.source, '"once": 3', '"once": 4')
    assert "data:image/png" not in deck(lesson, executions)  # never another code's plot
    assert runs() == 2
    edit(lesson.folder / "exercises.py", "x + x", "2 * x")
    assert [runs(), runs("--fresh")] == [3, 4]
    (executions.folder / lesson.name / "record.json").write_text("{")
    assert runs() == 5


def test_a_run_that_stops_is_an_error_and_is_not_kept(lesson, executions, kernel, monkeypatch):
    executions.execute(lesson)
    stopped = solved_run.Outcome(problems=[f"{solved_run.STOPPED}: ZeroDivisionError"])
    monkeypatch.setattr(solved_run, "_execute", lambda *_: stopped)
    with pytest.raises(UserError, match="20_doubling .* ZeroDivisionError"):
        executions.execute(lesson)
    assert executions.notebook(lesson) is None


def test_a_lesson_becomes_slides_and_its_prose_their_notes(lesson, executions, kernel):
    executions.execute(lesson)
    html = deck(lesson, executions)
    slides = {slide["class"][1]: slide for slide in slides_of(html)}
    kinds = ["title", "text", "formula", "exercise", "predict", "plot", "question", "list"]
    assert list(slides) == kinds
    shown = {kind: slide.select_one(".body").text for kind, slide in slides.items()}
    notes = {kind: slide.select_one(".notes").text for kind, slide in slides.items()}
    assert "One is not enough." in shown["title"]
    assert "is any number." in shown["formula"] and "history" not in shown["formula"]
    assert "history" in shown["text"] and "It does, as another lesson" in notes["plot"]
    assert "def double(x)" in shown["exercise"]
    assert "<b>six</b> is 6" in shown["plot"] and "✓ it rises" in shown["plot"]
    assert slides["question"].select_one(".body .answer").text.strip() == "Still nothing."
    for hidden in ("the secret", "Using your", " 1/1", "/home/ada", "04_attention.ipynb"):
        assert hidden not in html


def test_long_outputs_and_tables_go_on_over_several_slides():
    lines = [f"line {number}" for number in range(2 * LINES + 1)]
    rows = [f"| row {number} |" for number in range(ROWS + 1)]
    text = new_markdown_cell("\n".join(["# Title\n\nWhy.\n\n| Head |\n|---|", *rows]))
    code = new_code_cell(outputs=[new_output("stream", text="\n".join(lines))])
    slides = outline(new_notebook(cells=[text, code]), executed=True)[1:]
    assert [slide.kind for slide in slides] == 2 * ["table"] + 3 * ["output"]
    assert all("Head" in slide.body for slide in slides[:2])
    texts = [BeautifulSoup(slide.body, "html.parser").text for slide in slides]
    assert "\n".join(texts[2:]).splitlines() == lines
    assert len(texts[-1].splitlines()) > LINES // 2  # the last one is not nearly empty


def outlined(*cells):
    """The slides after the title. A cell that is text is Markdown."""
    cells = [new_markdown_cell(each) if isinstance(each, str) else each for each in cells]
    title = new_markdown_cell("# Title\n\nWhy.\n\n## One")
    return outline(new_notebook(cells=[title, *cells]), executed=True)[1:]


def plot_output(size):
    Image.new("RGB", size).save(file := io.BytesIO(), "png")
    return new_output("display_data", {"image/png": base64.b64encode(file.getvalue()).decode()})


def test_a_square_plot_gets_the_whole_height_and_its_printed_line_the_next_slide():
    outputs = [plot_output((30, 30)), new_output("stream", text="BLEU 9")]
    plot, printed = outlined(new_code_cell("run()", outputs=outputs))
    assert "tall" in plot.body and "BLEU 9" in printed.body


def test_a_plot_of_many_panels_has_its_slide_to_itself():
    outputs = [plot_output((2100, 1300)), new_output("stream", text="✓ As the text says: it falls")]
    plot, claim = outlined(new_code_cell("run()", outputs=outputs))
    assert "large" in plot.body and "it falls" not in plot.body and "it falls" in claim.body


@pytest.mark.parametrize("more, is_shown", [("", True), ("BLEU 9\n", False)])
def test_the_losses_are_shown_only_if_a_claim_has_nothing_else_beside_it(more, is_shown):
    text = f"Training for 9 steps. Loss: 5.1 0.2\n{more}✓ As the text says: it falls"
    [slide] = outlined(new_code_cell("run()", outputs=[new_output("stream", text=text)]))
    assert ("5.1 0.2" in slide.body) == is_shown


def test_a_subsection_has_the_number_of_its_section():
    slides = outlined("## 4. Model\n\n### Encoder\n\n- A\n\n## Read next\n\n### Books\n\n- B")
    assert [slide.heading for slide in slides] == ["4. Encoder", "Books"]


@pytest.mark.parametrize("lead, count", [("We try this score.", 2), ("We try three cheats.", 1)])
def test_a_paragraph_is_shown_if_the_next_slide_refers_to_it(lead, count):
    slides = outlined(f"- A\n\nCount the words.\n\n{lead}\n\n**Predict:** which?")[1:]
    assert len(slides) == count
    assert ("Count the words." in slides[0].body) == (count == 2) and lead in slides[-1].body


def test_the_start_of_a_long_paragraph_comes_a_slide_before_its_end():
    start = f"We keep{' very' * 60} many numbers."
    text, listed = outlined(f"An opening.\n\n{start} All start at zero:\n\n- A")
    assert "An opening." in text.body and start in text.body
    assert "All start at zero:" in listed.body and start not in listed.body


def test_a_few_opening_words_get_no_slide_of_their_own():
    [listed] = outlined(f"Why hide them? We keep{' very' * 52} many:\n\n- A")
    assert "Why hide them? We keep" in listed.body


@pytest.mark.parametrize(
    "after, is_repeated",
    [
        ("The $x$ is new.\n\n- A", True),
        ("**Predict:** what is $x$?", True),
        ("This gives\n\n$$z$$", True),
        ("A decoder is different:\n\n$$z$$", False),
        ("## Two\n\n- A", False),
    ],
)
def test_an_equation_is_repeated_on_the_slide_that_discusses_it(after, is_repeated):
    _, slide = with_references(outlined(f"Cats add:\n\n$$x + y$$\n\n{after}"))
    assert ("<mi>y</mi>" in slide.reminder) == is_repeated and "Cats" not in slide.reminder


def test_only_the_first_exercise_after_an_equation_repeats_it():
    one, two = (new_code_cell("def f(): pass", metadata={"tags": ["exercise"]}) for _ in range(2))
    *_, first, second = with_references(outlined("$$x$$\n\n| An example |\n|---|", one, two))
    assert "<mi>x</mi>" in first.reminder and second.reminder == ""


@pytest.mark.parametrize(
    "mention, number, repeated",
    [
        ("the table", 3, "gamma"),
        ("the table of section 1", 2, "beta"),
        ("the first table in section 1", 1, "alpha"),
        ("the first table", 1, "alpha"),
        ("the first table of this section", 3, "gamma"),
        ("the table of scores", None, ""),
        ("the diagram", None, ""),
    ],
)
def test_a_mention_of_a_table_is_linked_to_it_and_repeats_it(mention, number, repeated):
    one = "## 1. One\n\n| alpha |\n|---|\n\n| beta |\n|---|"
    two = f"## 2. Two\n\n| gamma |\n|---|\n\n### Part\n\n**Predict** from {mention}."
    *_, slide = with_references(outlined(one, two))
    assert re.findall(r'href="#(\d+)"', slide.body) == ([str(number)] if number else [])
    assert BeautifulSoup(slide.reminder, "html.parser").text.strip() == repeated


@pytest.mark.parametrize("rest", ["", "\n\nTwo reasons:\n\n- A"])
def test_a_predictions_notes_never_hold_its_answer(rest):
    prediction, answer, *_ = outlined("**Predict:** what?", new_code_cell("f()"), f"It rose.{rest}")
    assert prediction.notes == [] and "It rose." in answer.body


def test_an_explanation_is_a_note_of_every_slide_that_it_explains():
    outputs = [plot_output((60, 30)), new_output("stream", text="a\nb\nc\nd")]
    one, two = (new_code_cell("run()", outputs=outputs) for _ in range(2))
    slides = outlined(one, "It rose.\n\n**Predict:** again?", two, "It fell. Two reasons:\n\n- Why")
    assert "Two reasons:" in slides[-1].body and "fell" not in slides[-1].body
    notes = [(slide.kind, re.findall("rose|fell", "".join(slide.notes))) for slide in slides]
    assert notes == [
        *[("plot", ["rose"]), ("output", ["rose"]), ("predict", ["rose"])],
        *[("plot", ["fell"]), ("output", ["fell"]), ("list", ["fell"])],
    ]


def test_a_new_section_does_not_explain_the_result_before_it():
    run = new_code_cell("run()", outputs=[new_output("stream", text="1")])
    result, predict = outlined(run, "## Two\n\nBeams differ. We try four.\n\n**Predict:** which?")
    assert result.notes == [] and "Beams differ. We try four." in predict.body


@pytest.mark.parametrize(
    "text, limit, expected",
    [
        ("A tape records. Then it runs back. Cats purr.", 50, ...),
        ("A tape records. Then it runs back. Cats purr.", 35, "Cats purr."),
        ("Cats purr. A tape records. At each step it runs back.", 30, ""),
        ("Cats purr. A tape records. So the loss is", 20, "A tape records. So the loss is"),
        ("Cats purr. (Dogs bark. Birds sing.) Cows moo.", 25, "Cows moo."),
        ("Cats purr. `lesson.use` returns yours. Otherwise it returns ours.", 99, "Cats purr."),
    ],
)
def test_a_slides_text_never_begins_in_the_middle_of_a_thought(text, limit, expected):
    _, found = excerpts.split_off_ending(text, limit, is_commentary=False)
    assert found == (text if expected is ... else expected)


def test_an_exercise_follows_a_slide_that_says_what_to_write():
    one, two = (new_code_cell("def f(): pass", metadata={"tags": ["exercise"]}) for _ in range(2))
    task = "**Exercise 1.** Write it."
    slides = outlined(f"Greedy takes the best.\n\n{task}", one, f"- A\n\nSee A.\n\n{task}", two)
    assert [slide.kind for slide in slides] == ["text", "exercise", "list", "exercise"]
    assert "Greedy takes the best." in slides[0].body and "See A." in slides[2].notes[0]


def test_a_section_of_prose_alone_is_shown_whole():
    paragraphs = [f"Number {number} is{' very' * 70} long." for number in range(3)]
    slides = outlined("\n\n".join(paragraphs))
    for paragraph, slide in zip(paragraphs, slides, strict=True):
        assert paragraph in slide.body and slide.notes == [f"<p>{paragraph}</p>\n"]


@pytest.mark.parametrize(
    "sentence, is_shown",
    [
        ("The function below does it.", False),
        ("The next\ncell does it.", False),
        ("`lesson.use` returns it.", False),
        ("Each reads the layer below.", True),
        ("A cell keeps it below 1.", True),
        ("Ours is 6 BLEU below GNMT.", True),
    ],
)
def test_a_sentence_about_the_notebook_is_only_a_note(sentence, is_shown):
    [slide] = outlined(f"{sentence} We try two.\n\n**Predict:** what?")
    assert (sentence[-8:] in slide.body) == is_shown
    assert "We try two." in slide.body and sentence[-8:] in slide.notes[0]


def test_given_definitions_and_tasks_are_on_slides():
    given = new_code_cell("N = {\n    1,\n}\n\ndef f(\n    x,\n):\n    pass\n\nclass G:\n    pass")
    experiment = new_code_cell("def h():\n    pass\n\n\nh()")
    run = new_code_cell("f(1)", outputs=[new_output("stream", text="1")])
    slides = outlined(given, experiment, "### Your turn\n\nChange the cell below.", run, "Try 2.")
    assert [slide.kind for slide in slides] == ["listing", "task", "output", "task"]
    texts = [BeautifulSoup(slide.body, "html.parser").text.strip() for slide in slides]
    assert "N = {" in texts[0] and "class G:" in texts[0]
    assert texts[1::2] == ["In the notebook:Change the cell below.", "In the notebook:Try 2."]


@pytest.mark.parametrize("image", ["![A box][Box]", "![box][]", "![box]", "![A [2] box](box.png)"])
@pytest.mark.parametrize("size, is_tall", [((40, 20), False), ((20, 20), True)])
def test_an_image_may_be_a_reference(lesson, executions, image, size, is_tall):
    Image.new("RGB", size).save(lesson.folder / "box.png")
    text = f"{image}\n#\n# See [it][b], `x[b]`.\n#\n# [box]: box.png\n# [b]: https://example.org"
    edit(lesson.source, "First some history. It is long.", text)
    [slide] = [each for each in slides_of(deck(lesson, executions)) if each.img]
    assert slide.img["src"].startswith("data:image/png") and bool(slide.select(".tall")) == is_tall
    assert slide.select_one(".caption").text.endswith("box")
    assert slide.aside.a["href"] == "https://example.org" and slide.aside.code.text == "x[b]"


def test_an_image_whose_reference_is_missing_stays_text():
    assert "![A box][box]" in outlined("![A box][box]")[0].body


@pytest.mark.quick_cases("04_*")
@pytest.mark.parametrize("lesson", find_lessons(), ids=lambda each: each.name)
def test_every_equation_of_the_course_is_set_and_every_prediction_has_a_slide(lesson, executions):
    slides = slides_of(deck(lesson, executions))
    kinds, source = [slide["class"][1] for slide in slides], lesson.source.read_text("utf-8")
    assert kinds.count("predict") >= source.count("# **Predict")
    assert kinds.count("exercise") == len(lesson.exercise_ids)
    assert sum(len(slide.select(".body .answer")) for slide in slides) == source.count("<details>")
    displayed = sum(len(slide.select(".body > .math .equation")) for slide in slides)
    assert displayed == source.count("$$") / 2
    assert kinds.count("task") >= len(re.findall(r"# (\*\*)?Your turn", source))
    for slide in slides:
        body = slide.select_one(".body")
        assert body.text.strip() or body.img, slide["aria-label"]
        assert body.select(".asked") or not body.select(".answer"), slide["aria-label"]
    letters = "".join(math.text for slide in slides for math in slide.select("math"))
    known = TTFont(io.BytesIO(equations.font())).getBestCmap()
    assert {each for each in letters if ord(each) not in known} <= set("\u2061\ufe00")  # invisible
    for slide in slides:
        for verbatim in slide.select("code, pre, math"):
            verbatim.extract()
        assert not {"$", "\\", "`"} & set(slide.text) and "**" not in slide.text


def test_equations_are_cut_only_between_groups():
    whole = r"\frac{a \qquad b}{\{c} \left( d \qquad e \right) \begin{cases} f \qquad \end{cases}"
    assert equations.side_by_side(rf"x\qquad{whole}\qquad") == ["x", whole]


def test_bad_tex_is_named():
    with pytest.raises(UserError, match=r"equation \$\\nonsense x\$"):
        equations.inline(r"\nonsense x")


@pytest.mark.full
@needs_browser
def test_a_deck_is_driven_by_keys_and_the_speakers_window_keeps_in_step(lesson, executions, kernel):
    executions.execute(lesson)
    (path := executions.folder / "deck.html").write_text(deck(lesson, executions), "utf-8")
    with offline_tab() as tab:
        faults = faults_of(tab)
        view(tab, LAPTOP, "light")
        tab.goto(f"{path.as_uri()}#6")
        assert tab.locator(".slide:visible img").count() == 1
        assert not tab.locator("#notes").is_visible()
        with tab.expect_popup() as opened:
            tab.keyboard.press("s")
        speaker = opened.value
        speaker.locator("#notes").get_by_text("It does").wait_for()
        speaker.keyboard.press("ArrowRight")
        tab.get_by_text("What is twice nothing?").wait_for()
        tab.keyboard.press("n")
        assert tab.locator(".answer:visible").count() == 0
        assert "Still nothing." not in speaker.locator("#notes").inner_text()
        tab.keyboard.press("Space")
        speaker.locator("#notes .answer").wait_for()
        assert tab.locator(".answer:visible").count() == 2 and tab.url.endswith("#7")
        if IS_CHROMIUM:  # Firefox compresses its PDF's list of pages
            assert tab.pdf(prefer_css_page_size=True).count(b"/Type /Page\n") == 8
        view(tab, PHONE, "dark")
        tab.reload()
        speaker.locator("#notes .answer").wait_for(state="hidden")  # they are in step again
        speaker.keyboard.press("ArrowRight")
        tab.locator("#notes").get_by_text("Still nothing.").wait_for()
        assert faults == []


@pytest.mark.full
@needs_browser
def test_an_explorer_gives_the_arrow_keys_back_to_the_deck(
    lesson, executions, tmp_path, monkeypatch
):
    explorer = plots.explorer(AttentionMap(["a", "b"], ["c"], [[1, 0]]))._repr_html_()
    slides = [Slide("plot", "One", f'<div class="live">{explorer}</div>'), Slide("text", "Two", "")]
    monkeypatch.setattr("seq2seq.course.slides.decks.outline", lambda *_, **__: slides)
    (path := tmp_path / "deck.html").write_text(deck(lesson, executions), "utf-8")
    with offline_tab() as tab:
        tab.goto(path.as_uri())
        word = tab.frame_locator("iframe").locator(".word").first
        word.wait_for()
        tab.locator("iframe").click()  # Playwright cannot aim at a word in a zoomed frame
        assert tab.url.endswith("#1")
        tab.keyboard.press("ArrowRight")
        assert tab.url.endswith("#2")
        tab.keyboard.press("ArrowLeft")
        word.press("ArrowRight")  # someone who has tabbed into it
        assert tab.url.endswith("#1")
        tab.keyboard.press("Escape")
        tab.keyboard.press("ArrowRight")
        assert tab.url.endswith("#2")


@pytest.mark.full
@needs_browser
def test_a_reminder_needs_room_and_back_returns_from_a_link(
    lesson, executions, tmp_path, monkeypatch
):
    slides = [
        Slide("table", "One", "<table><tr><td>alpha</table>"),
        Slide("text", "One", "<p>See the table.</p>"),
        Slide("text", "One", "<p>See the table.</p>" + "<p>More.</p>" * 12),
    ]
    monkeypatch.setattr("seq2seq.course.slides.decks.outline", lambda *_, **__: slides)
    (path := tmp_path / "deck.html").write_text(deck(lesson, executions), "utf-8")
    with offline_tab() as tab:
        tab.goto(f"{path.as_uri()}#2")
        assert "alpha" in tab.inner_text(".current")
        tab.keyboard.press("ArrowRight")
        assert "alpha" not in tab.inner_text(".current")
        tab.click(".current a")
        tab.get_by_text("1 / 3").wait_for()
        tab.evaluate("history.back()")
        tab.get_by_text("3 / 3").wait_for()


@pytest.mark.slow
def test_the_command_with_a_real_kernel(lesson, executions):
    command, path = slides_command(lesson, executions)
    edit(lesson.source, "twice(3) > 3", "twice(3) < 3")
    for first in (True, False):
        result = subprocess.run(
            [sys.executable, "-m", "seq2seq", *command], capture_output=True, encoding="utf-8"
        )
        assert (result.returncode, result.stdout) == (0, f"{path}\n")
        assert ("Running" in result.stderr) == first
        assert "a claim does not hold: it rises" in result.stderr
    [plot] = [each for each in slides_of(path.read_text("utf-8")) if each.select("img")]
    assert "<b>six</b> is 6" in plot.text and "This run differs from the text" in plot.text
    assert "Using your" not in path.read_text("utf-8")
