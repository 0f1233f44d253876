"""What `seq2seq lessons check` measures."""

import subprocess
import sys

import pytest

CHILD = """
from seq2seq.course.authoring.solved_run import peak_memory
before = peak_memory()
freed_at_once = len(b"x" * 200_000_000)
print(before, peak_memory())
"""


@pytest.mark.full
def test_the_peak_memory_leaves_out_the_parent_process():
    held = b"x" * 800_000_000
    before, after = map(int, subprocess.check_output([sys.executable, "-c", CHILD]).split())
    assert before < len(held)
    assert after - before == pytest.approx(200e6, rel=0.25)
