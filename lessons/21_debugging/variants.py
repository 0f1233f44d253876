"""An assignment draws its own cases for lesson 21. See `seq2seq/course/variants.py`."""

from seq2seq.course.variants import Draw

from .cases import exercises_text


def edits(number):
    return {"exercises.py": {"# BEGIN CASES…# END CASES": exercises_text(number)}}


OPTIONS = {"cases": Draw("The five cases are drawn for this assignment.", edits)}
