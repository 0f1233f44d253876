"""Every page and slide of a built site, in a browser.

`SEQ2SEQ_SITE` names the site. Without it, one is built with whatever executions are kept.
"""

import base64
import functools
import io
import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from browser import LAPTOP, PHONE, faults_of, needs_browser, offline_tab, view
from bs4 import BeautifulSoup
from PIL import Image

from seq2seq.course.exercises.solutions import blank_source
from seq2seq.course.lessons import find_lesson, find_lessons
from seq2seq.plots.layout import FONT
from website import ROOT

pytestmark = [pytest.mark.slow, needs_browser]
each_lesson = pytest.mark.parametrize("lesson", find_lessons(), ids=lambda each: each.name)
SMALLEST_TEXT = 15  # pixels, of a slide 1280 wide
SMALLEST_LABEL = 12

PAGE_FAULTS = """async () => {
    await document.fonts.ready;
    const all = (selector) => [...document.querySelectorAll(selector)];
    const left = (part) => part.getBoundingClientRect().left;
    const isBroken = ({children: [...parts]}) => parts.slice(1).some((part, before) => {
        return left(part) < left(parts[before]) - innerWidth / 50;
    });
    return [
        ...document.documentElement.scrollWidth > innerWidth ? ["the page scrolls sideways"] : [],
        ...all("img").filter((each) => !each.naturalWidth || !each.alt).map((each) => each.src),
        ...all("math").filter(isBroken).map((each) => `on two lines: ${each.textContent}`),
        ...all("details[open]").map((each) => `open: ${each.textContent}`),
        ...[...document.fonts].filter((each) => each.status === "error").map((each) => each.family),
    ];
}"""

# Measured on what is drawn, and not by the deck's own test of a fit.
SLIDE_FAULTS = """async (smallest) => {
    await document.fonts.ready;
    const faults = [];
    for (const [index, slide] of slides.entries()) {
        show(index, true);
        if (slide.querySelector("iframe")) await new Promise((done) => setTimeout(done, 500));
        const edge = slide.getBoundingClientRect(), bar = get("count").getBoundingClientRect();
        const fail = (why) => faults.push(`slide ${index + 1}: ${why}`);
        if (edge.left < -1 || edge.right > innerWidth + 1 || edge.top < -1 || edge.bottom > bar.top)
            fail("is outside the window");
        const heading = slide.firstElementChild.getBoundingClientRect();
        if (!slide.querySelector(".body :is(img, iframe)") && !slide.children[1].innerText.trim())
            fail("is empty");
        const parts = slide.querySelectorAll(".body :is(p, li, pre, table, math, img, iframe)");
        for (const part of parts) {
            if (part.closest("[hidden]")) continue;
            const box = part.getBoundingClientRect();
            const top = box.left < heading.right ? heading.bottom : edge.top;
            if (box.left < edge.left || box.right > edge.right || box.top < top - 1
                || box.bottom > edge.bottom) fail(`${part.tagName} overflows`);
            const size = parseFloat(getComputedStyle(part).fontSize);
            if (size < smallest) fail(`${part.tagName} has only ${size} px`);
        }
    }
    return [...new Set(faults)];
}"""

PICTURES = """() => slides.flatMap((slide, index) => {
    fit(slide);
    return [...slide.querySelectorAll(".body img")].map((picture) => {
        const margin = 2 * parseFloat(getComputedStyle(picture).paddingLeft);
        const {src, clientWidth, clientHeight} = picture;
        return [index + 1, src, clientWidth - margin, clientHeight - margin];
    });
})"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    if named := os.environ.get("SEQ2SEQ_SITE"):
        return Path(named).resolve()
    pytest.importorskip("myst_nb", reason="`make site-check` installs Sphinx")
    out = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "website", "--no-run", "--out", out]
    subprocess.run(command, cwd=ROOT, check=True)
    return out


@pytest.fixture(scope="module")
def browser():
    with offline_tab() as tab:
        yield tab, faults_of(tab)


@pytest.fixture
def tab(browser):
    tab, faults = browser
    faults.clear()
    view(tab, LAPTOP, "light")
    yield tab
    assert faults == []


@functools.cache
def parsed(path):
    return BeautifulSoup(path.read_text("utf-8"), "lxml")


@functools.cache
def places(path):
    """What may follow a #: an id, or a slide's number."""
    ids = {tag["id"] for tag in parsed(path).select("[id]")}
    return ids | {str(index + 1) for index in range(len(parsed(path).select(".slide")))}


def pages(site):
    return [path for path in sorted(site.rglob("*.html")) if path.parent.name != "_static"]


def test_every_link_leads_to_a_file_of_the_site_and_a_place_in_it(site):
    broken = []
    for page in pages(site):
        for tag in parsed(page).select("[href], [src]"):
            address = urlsplit(tag.get("href") or tag.get("src") or "")
            if address.scheme == "data" or (tag.name == "a" and address.scheme == "https"):
                continue
            target = (page.parent / unquote(address.path)).resolve() if address.path else page
            found = not address.netloc and target.is_file() and target.is_relative_to(site)
            if not found or (address.fragment and unquote(address.fragment) not in places(target)):
                broken.append((page.name, address.geturl()))
    assert broken == []


@each_lesson
def test_a_lessons_page_has_its_equations_answers_and_blank_exercises(site, lesson):
    page = BeautifulSoup(str(parsed(site / f"{lesson.name}.html").article), "lxml")
    source = lesson.source.read_text("utf-8")
    assert len(page.select(".equation")) == source.count("$$") / 2
    assert len(page.select("details:not(.hide)")) == source.count("<details>")
    assert len(page.select(".asked")) >= source.count("# **Predict")
    cells = {cell.text.strip().rpartition("\n\n\n")[0] for cell in page.select(".tag_exercise")}
    assert cells == set(map(blank_source, lesson.exercises.values()))
    was_run = "without running" not in page.select_one(".offers").text
    assert bool(page.select(".cell_output img")) == was_run
    for verbatim in page.select("code, pre, math"):
        verbatim.extract()
    assert not {"$", "\\", "`"} & set(page.text) and "**" not in page.text


def test_every_page_fits_a_laptop_and_a_phone(site, tab):
    faults = {}
    for page in (each for each in pages(site) if each.parent.name != "slides"):
        tab.goto(page.as_uri())
        for size, theme in [(PHONE, "dark"), (LAPTOP, "light")]:
            view(tab, size, theme)
            faults[page.name, size] = tab.evaluate(PAGE_FAULTS)
    assert {where: found for where, found in faults.items() if found} == {}


@each_lesson
def test_no_slide_overflows(site, tab, lesson):
    for size, theme in [(LAPTOP, "light"), (PHONE, "dark")]:
        view(tab, size, theme)
        tab.goto((site / "slides" / f"{lesson.name}.html").as_uri())
        assert tab.evaluate(PAGE_FAULTS) + tab.evaluate(SLIDE_FAULTS, SMALLEST_TEXT) == []


@each_lesson
def test_the_labels_of_diagrams_and_plots_can_be_read_on_a_slide(site, tab, lesson):
    tab.goto((site / "slides" / f"{lesson.name}.html").as_uri())
    too_small = []
    for number, address, width, height in tab.evaluate(PICTURES):
        picture = Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2])))
        scale = min(width / picture.width, height / picture.height)
        label = FONT / 72 * picture.info["dpi"][0] * scale  # a point is 1/72 of an inch
        if label < SMALLEST_LABEL:
            too_small.append(f"slide {number}: {label:.1f} px")
    assert too_small == []


def test_the_front_pages_first_screen_is_live_and_follows_the_chosen_theme(site, tab):
    requests = []
    tab.on("request", lambda request: requests.append(request.url))
    tab.goto((site / "index.html").as_uri())
    explorer = tab.frame_locator("iframe")
    explorer.get_by_text("rouge", exact=True).hover()
    assert "red" in explorer.locator(".status").inner_text().partition("attends most to")[2]
    box = explorer.locator(".stage").bounding_box()
    assert box["y"] + box["height"] <= LAPTOP[1]
    assert not any("/files/" in url for url in requests)  # the model waits until it is asked
    explorer.locator("#sentence").fill("I sing.")
    tab.keyboard.press("Enter")
    explorer.get_by_text("Je chante.").wait_for(timeout=120_000)
    tab.emulate_media(color_scheme="null")  # or the frame is told its theme too
    tab.locator(".theme-toggle:visible").click()
    assert tab.locator("body").get_attribute("data-theme") == "dark"
    tab.frames[1].wait_for_function("() => matchMedia('(prefers-color-scheme: dark)').matches")
    tab.evaluate("localStorage.clear()")


def test_the_front_pages_model_is_at_most_25_mb(site):
    assert 1e6 < sum(file.stat().st_size for file in (site / "files").iterdir()) < 25e6


@pytest.mark.parametrize("number", ["04", "05", "10"])
def test_a_lessons_explorer_shows_its_last_state_without_a_kernel(site, tab, number):
    page = site / f"{find_lesson(number).name}.html"
    if "without running" in parsed(page).select_one(".offers").text:
        pytest.skip("The site was built without this lesson's outputs")
    tab.goto(page.as_uri())
    explorer = tab.frame_locator(".explorer-copy iframe")
    explorer.locator(".queries .word").first.hover()
    assert "attends most to" in explorer.locator(".status").inner_text()


def test_search_finds_lessons_papers_and_the_manual(site, tab):
    tab.goto((site / "index.html").as_uri())
    tab.get_by_role("textbox", name="Search").fill("beam")
    tab.keyboard.press("Enter")
    for page in ("05_decoding.html", "papers/beam_search.html", "docs/translating.html"):
        tab.locator(f'ul.search a[href^="{page}"]').first.wait_for()


@pytest.mark.parametrize("query", ["04", "4", "lesson 04", "Lesson 4", "lesson 1", "project 1"])
def test_search_lists_a_lesson_first_for_its_number(site, tab, query):
    tab.goto(f"{(site / 'search.html').as_uri()}?q={query}")
    wanted = find_lesson(query.lower().removeprefix("lesson ").replace(" ", "_"))
    assert tab.locator("ul.search a").first.get_attribute("href").startswith(wanted.name)


@pytest.mark.parametrize("width", [1152, 1280, 1366, 1440, 1920])
def test_code_does_not_scroll_sideways_on_a_laptop(site, tab, width):
    view(tab, (width, 720), "light")
    tab.goto((site / "10_transformer.html").as_uri())
    scrolls = "(all) => all.filter((pre) => pre.scrollWidth > pre.clientWidth).length"
    assert tab.locator(".cell_input pre").evaluate_all(scrolls) == 0
    assert tab.evaluate(PAGE_FAULTS) == []


def test_back_returns_to_the_readers_place_on_a_phone(site, tab):
    view(tab, PHONE, "light")
    tab.goto((site / "04_attention.html").as_uri())
    tab.evaluate("scrollTo({top: 15000, behavior: 'instant'})")
    for _ in range(2):  # a smooth scroll sometimes got there
        tab.locator(".nav-overlay-icon").dispatch_event("click")
        tab.locator('.sidebar-tree a[href="10_transformer.html"]').dispatch_event("click")
        tab.wait_for_url("**/10_transformer.html")
        tab.go_back()
        tab.wait_for_function("() => Math.abs(scrollY - 15000) < 50")
        assert not tab.locator("#__navigation").is_checked()


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_text_has_enough_contrast(site, tab, theme):
    from axe_playwright_python.sync_playwright import Axe

    view(tab, LAPTOP, theme)
    for page in ("index.html", "04_attention.html", "slides/04_attention.html#10"):
        tab.goto(f"{site.as_uri()}/{page}")
        found = Axe().run(tab, options={"runOnly": ["color-contrast"], "preload": False})
        assert found.response["violations"] == [], page
