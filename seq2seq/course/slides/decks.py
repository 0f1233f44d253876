"""A lesson's slides, as one HTML file that needs nothing else. Its page is deck.html."""

import base64
from importlib.resources import files

import jinja2
from pygments.formatters import HtmlFormatter

from seq2seq.course.lessons import Lesson
from seq2seq.course.slides import equations
from seq2seq.course.slides.executions import Executions
from seq2seq.course.slides.outline import outline
from seq2seq.course.slides.reader_view import shown_notebook
from seq2seq.course.slides.references import with_references


def deck(lesson: Lesson, executions: Executions) -> str:
    """The slides as HTML. They show outputs only if `executions` has a run of the current code."""
    executed = executions.record(lesson) is not None
    slides = outline(shown_notebook(lesson, executions), executed=executed)
    font = f"data:font/woff;base64,{base64.b64encode(equations.font()).decode()}"
    page = files("seq2seq.course.slides").joinpath("deck.html").read_text(encoding="utf-8")
    return jinja2.Template(page, autoescape=True).render(
        title=f"{lesson.label}: {lesson.title}",
        slides=with_references(slides),
        equation_style=equations.style(font),
        light_code=_code_style("xcode"),
        dark_code=_code_style("github-dark"),
    )


def _code_style(name: str) -> str:
    return "\n".join(HtmlFormatter(style=name).get_token_style_defs(".code"))
