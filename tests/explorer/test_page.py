"""The explorer's page with fixed weights, in a headless browser."""

import io

import numpy as np
import pytest
from browser import IS_CHROMIUM, LAPTOP, PHONE, needs_browser, offline_tab, view
from PIL import Image

from seq2seq import plots
from seq2seq.evaluation.alignment import AttentionMap

pytestmark = needs_browser

WEIGHTS = np.array(
    [
        [[[0.9, 0.1, 0], [0, 0.5, 0.5]], [[0.3, 0.3, 0.4], [1, 0, 0]]],
        [[[0.2, 0.4, 0.4], [0.8, 0.1, 0.1]], [[0, 0.5, 0.5], [0.6, 0.2, 0.2]]],
    ]
)
SWAP = AttentionMap(["▁black", "▁c", "at"], ["▁chat", "▁noir"], WEIGHTS)
ENGLISH = "Several construction workers in orange helmets are repairing the road outside a big shop"
FRENCH = (
    "Plusieurs ouvriers du bâtiment en casques orange réparent la route devant un grand magasin"
)


@pytest.fixture(scope="module")
def tab():
    with offline_tab() as tab:
        yield tab


@pytest.fixture
def show(tab, tmp_path):
    """Open a page, and fail if it raises an error or asks for anything but itself."""
    requests, errors = [], []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("pageerror", lambda error: errors.append(error))
    path = tmp_path / "page.html"

    def open_page(html, size=LAPTOP, theme="light"):
        view(tab, size, theme)
        path.write_text(html, encoding="utf-8")
        tab.mouse.move(0, 0)
        tab.goto(path.as_uri())
        return tab

    yield open_page
    assert (set(requests) - {path.as_uri()}, errors) == (set(), [])


def words(page, side):
    return page.locator(".keys .word" if side == "source" else ".queries .word")


def shown(page, side):
    return words(page, side).evaluate_all("spans => spans.map(span => span.dataset.weight)")


def uniform(source, target):
    return AttentionMap(source, target, np.full((len(target), len(source)), 1 / len(source)))


def diagonal(count):
    """Sentences of `count` words, where target word i attends to source word i alone."""
    source, target = ((text.split() * 5)[:count] for text in (ENGLISH, FRENCH))
    return AttentionMap(source, target, np.broadcast_to(np.eye(count), (2, 2, count, count)))


def boxes(page, selector):
    measure = "all => all.map(each => each.getBoundingClientRect().toJSON())"
    return page.locator(selector).evaluate_all(measure)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def active(page):
    """The side and number of the word whose links are shown."""
    return page.evaluate("""() => {
        const word = document.querySelector(".active"), sentence = word?.closest(".sentence");
        return word && [
            sentence.matches(".keys") ? "source" : "target",
            [...sentence.querySelectorAll(".word")].indexOf(word),
        ];
    }""")


def contrast(*colours):
    """WCAG 2's ratio between the lightest and the darkest of these colours."""
    srgb = np.array(colours) / 255
    linear = np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
    luminance = linear @ [0.2126, 0.7152, 0.0722] + 0.05
    return luminance.max() / luminance.min()


@pytest.mark.full
def test_hover_links_both_ways_in_the_chosen_layer_and_head(show):
    page = show(plots.explorer(SWAP).html)
    words(page, "target").first.hover()
    assert shown(page, "source") == ["10%", "90%"]  # the last layer's mean, in whole words
    words(page, "source").first.hover()
    assert shown(page, "target") == ["10%", "70%"]
    page.select_option(".layer", "0")
    page.select_option(".head", "1")
    page.uncheck("#merge")
    words(page, "target").first.hover()
    assert shown(page, "source") == ["30%", "30%", "40%"]


def test_the_keyboard_does_what_the_mouse_does(show):
    page = show(plots.explorer(SWAP).html)
    page.focus(".head")
    page.keyboard.press("Tab")
    assert shown(page, "target") == ["10%", "70%"]
    page.keyboard.press("ArrowDown")
    assert shown(page, "source") == ["70%", "30%"]
    page.keyboard.press("ArrowLeft")
    assert page.locator(".active").text_content() == "chat"


@pytest.mark.parametrize(
    ("count", "size", "layout"),
    [(10, LAPTOP, "rows"), (60, LAPTOP, "columns"), (14, PHONE, "columns")],
)
def test_real_sentences_fit_the_width_and_keep_all_their_links(show, count, size, layout):
    page = show(plots.explorer(diagonal(count)).html, size)
    assert page.get_attribute(".stage", "data-layout") == layout
    assert page.evaluate("document.documentElement.scrollWidth") <= size[0]
    assert all(box["left"] >= 0 and box["right"] <= size[0] for box in boxes(page, ".word"))
    assert page.locator("path").count() == count


def test_links_follow_their_words_when_the_window_narrows(show):
    page = show(plots.explorer(diagonal(10)).html)
    page.set_viewport_size({"width": PHONE[0], "height": PHONE[1]})
    page.wait_for_selector("[data-layout=columns]")
    page.add_style_tag(content="path { stroke: none !important }")  # Firefox's boxes include it
    link, source, target = (boxes(page, s)[-1] for s in ("path", ".keys .word", ".queries .word"))
    ends = sorted(box["top"] + box["height"] / 2 for box in (source, target))
    assert [link["left"], link["right"], link["top"], link["bottom"]] == pytest.approx(
        [source["right"], target["left"], *ends], abs=2
    )


def test_a_heatmaps_numbers_are_in_the_row_and_column_of_their_words(show):
    page = show(plots.explorer(SWAP).html)
    page.get_by_role("button", name="All heads").click()
    page.get_by_role("button", name="Layer 0, head 0").click()
    assert page.locator("text").all_text_contents() == ["90", "10", "100"]
    cell, column, row = (boxes(page, s)[-1] for s in ("rect", ".keys .word", ".queries .word"))
    assert (cell["left"], cell["top"]) == pytest.approx((column["left"], row["top"]), abs=1)


def test_after_back_the_menus_name_the_weights_that_are_shown(show, tmp_path):
    page = show(plots.explorer(SWAP).html)
    page.select_option(".layer", "0")
    page.select_option(".head", "1")
    page.uncheck("#merge")
    page.goto("about:blank")
    page.go_back()
    words(page, "target").first.hover()
    menus = page.input_value(".layer"), page.input_value(".head"), page.is_checked("#merge")
    assert (menus, shown(page, "source")) == (("1", "mean", True), ["10%", "90%"])


def test_a_word_longer_than_a_phone_is_broken_and_a_frame_grows_to_hold_it(show):
    explorer = plots.explorer(uniform(["w" * 600], ["x"]))
    frame = show(explorer._repr_html_(), PHONE).frames[1]
    frame.wait_for_function("() => innerHeight >= document.documentElement.scrollHeight")
    assert frame.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_each_sentence_is_one_tab_stop_and_remembers_its_word(show):
    page = show(plots.explorer(diagonal(60)).html)  # in columns
    page.focus(".head")
    press(page, "Tab", "End", "ArrowUp")
    assert active(page) == ["source", 58]
    press(page, "Enter", "ArrowDown", "ArrowDown")
    assert active(page) == ["target", 59]
    press(page, "Shift+Tab", "Shift+Tab")
    assert page.evaluate("document.activeElement.className") == "head"
    assert active(page) == ["target", 59]
    press(page, "Tab")
    assert active(page) == ["source", 58]
    press(page, "Home", "ArrowRight")
    assert active(page) == ["target", 0]
    press(page, "Escape")
    assert active(page) is None


def test_the_selected_word_outlasts_a_change_of_layer_head_or_subwords(show):
    page = show(plots.explorer(SWAP).html)
    words(page, "source").last.click()
    words(page, "target").first.hover()
    page.click("h1")
    page.focus(".layer")
    press(page, "ArrowUp")
    assert (active(page), shown(page, "target")) == (["source", 1], ["40%", "50%"])
    page.uncheck("#merge")
    assert page.locator(".active").text_content() == "c"
    page.focus(".head")
    press(page, "Tab", "ArrowRight", "h", "l")
    assert (page.input_value(".layer"), page.input_value(".head")) == ("1", "0")
    assert (active(page), shown(page, "target")) == (["source", 2], ["40%", "10%"])
    page.check("#merge")
    assert page.locator(".active").text_content() == "cat"


def test_it_can_open_with_subwords(show):
    page = show(plots.explorer(SWAP, words=False).html)
    assert words(page, "source").all_text_contents() == ["black", "c", "·at"]


def test_all_text_has_enough_contrast_in_both_themes(show):
    """From a screenshot: the commonest colour behind a text, against the colour it is set in."""
    html, backgrounds = plots.explorer(diagonal(3)).html, []
    for theme in ("light", "dark"):
        page = show(html, theme=theme)
        words(page, "target").first.click()  # one word active, one fully shaded, the rest plain
        screen = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
        backgrounds.append(screen.getpixel((0, 0)))
        texts = ":is(h1, label, select, button, p, .word):visible"
        inks = "(all, part) => all.map(each => getComputedStyle(each, part).color.match(/\\d+/g))"
        for box, ink in zip(
            boxes(page, texts), page.locator(texts).evaluate_all(inks), strict=True
        ):
            area = screen.crop([box[edge] for edge in ("left", "top", "right", "bottom")])
            _, behind = max(area.getcolors(2**16))
            assert contrast(behind, [*map(int, ink)]) >= 4.5, (theme, box)
        for ink in page.locator(".word").evaluate_all(inks, "::after"):  # the percentages
            assert contrast(backgrounds[-1], [*map(int, ink)]) >= 4.5
    if IS_CHROMIUM:
        assert contrast(*backgrounds) > 10


def test_markup_stays_text_and_explorers_on_one_page_are_independent(show):
    markup = ["</script><b>bold</b>", "<!--<script>", '"&amp;', "{{7*7}}", "$\\x$"]
    first = plots.explorer(uniform(markup, ["x"]), title="</title><b>t</b>")
    page = show(first._repr_html_() + plots.explorer(SWAP)._repr_html_())
    one, two = page.frames[1:]
    words(one, "source").first.hover()
    assert words(one, "source").all_text_contents() == markup
    assert one.locator("h1").text_content() == "</title><b>t</b>"
    assert one.locator("b").count() == 0
    assert (shown(one, "target"), shown(two, "target")) == (["20%"], ["", ""])


def test_chinese_keeps_its_pieces_and_hindi_its_whole_words(show):
    page = show(plots.explorer(uniform(["▁我", "喜欢", "猫", "", ""], ["▁ब", "िल्ली"])).html)
    assert words(page, "source").all_text_contents() == ["我", "喜欢", "猫"]
    assert words(page, "target").all_text_contents() == ["बिल्ली"]


def test_right_to_left_text_and_its_links_run_leftwards(show):
    source = ["أنا", "في", "New", "York", "</s>"]
    page = show(plots.explorer(AttentionMap(source, ["I"], [[1, 0, 0, 0, 0]])).html)
    places = {span.text_content(): span.bounding_box() for span in words(page, "source").all()}
    assert sorted(places, key=lambda word: places[word]["x"]) == [
        "</s>",
        "New",
        "York",
        "في",
        "أنا",
    ]
    start = page.locator("path").evaluate(
        "path => path.getPointAtLength(0).x + path.parentNode.getBoundingClientRect().left"
    )
    assert start == pytest.approx(places["أنا"]["x"] + places["أنا"]["width"] / 2, abs=1)
