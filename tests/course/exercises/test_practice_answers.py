"""In benchmarks/answers/ no right answer fails, no wrong one passes, and no fewer are named."""

from pathlib import Path

import pytest

from benchmarks.name_mistakes import is_named, read_attempts, verdicts

FOLDER = Path(__file__).parents[3] / "benchmarks" / "answers"
# A few below the measured numbers, because a slower processor tries fewer generated mistakes.
NAMED = {1: 160, 2: 113, 3: 120, 4: 172, 5: 55, 6: 52, 7: 108, 8: 106}


@pytest.mark.slow
@pytest.mark.parametrize("number", NAMED)
def test_answers_are_marked_rightly_and_their_faults_are_named(number):
    found = list(verdicts(read_attempts(FOLDER / f"set_{number}.txt")))
    assert [attempt for attempt, verdict in found if verdict.passed != attempt.is_right] == []
    assert sum(is_named(verdict) for _, verdict in found) >= NAMED[number]
