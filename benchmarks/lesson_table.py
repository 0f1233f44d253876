"""Print each lesson's corpus, its lines written and given, and how many modules it imports.

    python -m benchmarks.lesson_table

Blank lines, comments, docstrings and the folded cells of claims do not count. Every other line of
the student's notebook is given, including signatures and checks.
"""

import ast
import importlib.util
import io
import re
import tokenize
from typing import NamedTuple

from seq2seq.course.authoring.notebooks import CLAIMS_TAG, Kind, build_notebook
from seq2seq.course.exercises.solutions import BLANK
from seq2seq.course.lessons import Lesson, find_lessons

LAYOUT = {tokenize.COMMENT, tokenize.NL, tokenize.NEWLINE, tokenize.INDENT, tokenize.DEDENT}


class Row(NamedTuple):
    corpus: str
    written: int
    given: int
    modules: set[str]


def code_lines(source: str) -> int:
    """How many lines hold code."""
    docstrings = {
        (node.lineno, node.col_offset)
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    }
    rows: set[int] = set()
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.string and token.type not in LAYOUT and token.start not in docstrings:
            rows.update(range(token.start[0], token.end[0] + 1))
    return len(rows)


def our_modules(source: str) -> set[str]:
    """Both `from seq2seq import plots` and `seq2seq.plots.bars(...)` use `seq2seq.plots`."""
    found = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and (node.module or "").startswith("seq2seq"):
            inner = (f"{node.module}.{alias.name}" for alias in node.names)
            found |= {name if _is_module(name) else str(node.module) for name in inner}
        elif isinstance(node, ast.Attribute) and ast.unparse(node.value) == "seq2seq":
            name = ast.unparse(node)
            found.add(name if _is_module(name) else "seq2seq")
    return {name for name in found if name.partition(".")[0] == "seq2seq"}


def _is_module(name: str) -> bool:
    try:
        return importlib.util.find_spec(name) is not None
    except ModuleNotFoundError:
        return False


def _code(lesson: Lesson, kind: Kind) -> str:
    cells = build_notebook(lesson, kind).cells
    shown = (cell for cell in cells if CLAIMS_TAG not in cell.metadata.get("tags", []))
    return "\n".join(cell.source for cell in shown if cell.cell_type == "code")


def measure(lesson: Lesson) -> Row:
    blank, solved = _code(lesson, "student"), _code(lesson, "solved")
    given = code_lines(blank) - blank.count(BLANK)
    corpus = re.findall(r'^DATA = "(.*?)"', solved, re.MULTILINE)[0]
    return Row(corpus, code_lines(solved) - given, given, our_modules(solved))


def main() -> None:
    rows = {lesson.name: measure(lesson) for lesson in find_lessons() if not lesson.is_project}
    rows["All"] = Row(
        "",
        sum(row.written for row in rows.values()),
        sum(row.given for row in rows.values()),
        set().union(*(row.modules for row in rows.values())),
    )
    print("| Lesson | Corpus | Written | Given | Share written | Our modules |")
    print("|---|---|--:|--:|--:|--:|")
    for name, (corpus, written, given, modules) in rows.items():
        share = written / (written + given)
        print(f"| {name} | {corpus} | {written} | {given} | {share:.0%} | {len(modules)} |")


if __name__ == "__main__":
    main()
