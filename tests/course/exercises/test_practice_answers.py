"""In benchmarks/answers/ no right answer fails, no wrong one passes, and no fewer are named."""

from pathlib import Path

import pytest

from benchmarks.name_mistakes import is_named, read_attempts, verdicts

FOLDER = Path(__file__).parents[3] / "benchmarks" / "answers"
# A few below the measured numbers, because a slower processor tries fewer generated mistakes.
NAMED = {"set_1": 160, "set_2": 113, "set_3": 120, "set_4": 172, "set_5": 55, "set_6": 52}


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMED)
def test_answers_are_marked_rightly_and_their_faults_are_named(name):
    found = list(verdicts(read_attempts(FOLDER / f"{name}.txt")))
    assert [attempt for attempt, verdict in found if verdict.passed != attempt.is_right] == []
    assert sum(is_named(verdict) for _, verdict in found) >= NAMED[name]
