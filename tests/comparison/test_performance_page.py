import json
from pathlib import Path

from benchmarks.speed.report import report

ROOT = Path(__file__).parents[2]


def test_the_page_shows_the_stored_measurements():
    measured = json.loads((ROOT / "benchmarks" / "speed" / "measured.json").read_text("utf-8"))
    page = (ROOT / "docs" / "performance.md").read_text("utf-8")
    for part in report(measured).split("\n\n"):
        assert part in page
