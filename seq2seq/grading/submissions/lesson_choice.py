"""Decide which lesson each file is graded on, and which files only came along."""

import contextlib
import statistics
from collections import Counter
from dataclasses import dataclass

from seq2seq._common.errors import UserError
from seq2seq.course.lessons import INDEX_NOTEBOOK, Lesson
from seq2seq.course.variants import parsed, vary
from seq2seq.grading.assignment import Assignment, exercise_ids
from seq2seq.grading.submissions.finding import Submission, is_code, may_hold_answers

NO_EXERCISES = "No exercises were found in this file."
Seen = dict[Submission, Lesson | None]  # the lesson that each file looks like


@dataclass(frozen=True)
class Entry:
    submission: Submission
    lesson: Lesson | None
    message: str


@dataclass(frozen=True)
class Choice:
    entries: list[Entry]  # to be graded
    skipped: list[Entry]  # with the reason
    is_progress: bool  # one student's own folder of lessons, not a class
    required: list[Lesson]  # that every student is marked on; none if each has their own

    @property
    def lessons(self) -> list[str]:
        found = [*self.required, *(entry.lesson for entry in self.entries if entry.lesson)]
        return sorted({lesson.name for lesson in found})


def choose_lessons(submissions: list[Submission], assignment: Assignment) -> Choice:
    """A class is graded on the chosen lessons, or else on the one that most of it handed in."""
    ids = {lesson: exercise_ids(lesson) for lesson in assignment.candidates()}
    chosen = assignment.chosen_lessons()
    seen = {each: _recognise(each, ids, chosen) for each in submissions}
    is_progress = _is_own_folder(seen)
    if is_progress:
        kept = [
            each for each in seen if "/" not in each.name and (is_code(each.path) or seen[each])
        ]
        kept = [each for each in kept if not chosen or seen[each] in chosen or each.problem] or kept
    else:
        chosen = chosen or _of_the_majority(seen)
        kept = _to_grade(seen, chosen)

    def as_set(lesson: Lesson, files: list[Submission]) -> Lesson:
        return _varied(lesson, [each for each in files if seen[each] == lesson], assignment)

    entries = []
    for each in kept:
        held = [e for e in chosen if e == seen[each] or any(map(each.program.defines, ids[e]))]
        lessons: list[Lesson | None] = [*(held or chosen[:1])]
        for found in lessons or [seen[each]]:
            lesson = found and as_set(found, [each] if is_progress else kept)
            remark = _remark(each, seen, chosen) or _on_variant(each, lesson, seen[each] == found)
            entries.append(Entry(each, lesson, remark))
    skipped = [
        Entry(each, None, _reason_to_skip(each, seen, chosen))
        for each in sorted(seen.keys() - kept, key=lambda each: each.name)
    ]
    required = [as_set(lesson, kept) for lesson in chosen if not is_progress]
    return Choice(entries, skipped, is_progress, required)


def _varied(lesson: Lesson, files: list[Submission], assignment: Assignment) -> Lesson:
    """As the assignment has it; or without one, as most of the notebooks say."""
    if assignment.variant is not None:
        return assignment.varied(lesson)
    named = [each.program.variant for each in files if each.program.edition]
    with contextlib.suppress(UserError):  # a student may have mistyped it
        return vary(lesson, parsed(statistics.mode(named or [""])))
    return lesson


def _on_variant(submission: Submission, lesson: Lesson | None, is_its_own: bool) -> str:
    program = submission.program
    if not (lesson and is_its_own and program.edition) or program.variant == lesson.variant:
        return ""
    kind = "project" if lesson.is_project else "lesson"
    theirs, ours = (
        f"the variant `{variant}`" if variant else f"the {kind} without a variant"
        for variant in (program.variant, lesson.variant)
    )
    return f"This notebook checks {theirs}, but it is graded on {ours}."


def _recognise(
    submission: Submission, ids: dict[Lesson, list[str]], chosen: list[Lesson]
) -> Lesson | None:
    """The lesson with the most exercises defined in the file. Its name only breaks ties."""
    ranks = {
        lesson: (
            sum(map(submission.program.defines, names)),
            lesson in chosen,
            lesson.name in submission.name,
        )
        for lesson, names in ids.items()
        if any(map(submission.program.mentions, names))
    }
    return max(ranks, key=ranks.__getitem__, default=None)


def _is_own_folder(seen: Seen) -> bool:
    """Whether the course's index or several lessons are there, under the course's own names."""
    found = [
        (each.name, lesson.name) for each, lesson in seen.items() if lesson and not each.made_by
    ]
    unrenamed = {lesson for name, lesson in found if name.rpartition(".")[0] == lesson}
    has_index = any(each.name == INDEX_NOTEBOOK for each in seen)
    return len(unrenamed) + has_index > max(1, len(found) / 2)


def _of_the_majority(seen: Seen) -> list[Lesson]:
    """The lesson that more than half of the students handed in, and more than handed in another."""
    handed_in = {(each.origin.owner, lesson) for each, lesson in seen.items() if lesson}
    counts = Counter(lesson for _, lesson in handed_in)
    leaders = [lesson for lesson, count in counts.items() if count == max(counts.values())]
    students = len({owner for owner, _ in handed_in})
    return leaders if len(leaders) == 1 and counts[leaders[0]] > students / 2 else []


def _to_grade(seen: Seen, chosen: list[Lesson]) -> list[Submission]:
    """Each student's attempts, damaged ones too; of a student with none, whatever there is."""
    fitting = [each for each, lesson in seen.items() if lesson and lesson in (chosen or [lesson])]
    originals = [each for each in fitting if not each.is_run_copy]
    served = {each.origin.owner for each in originals}
    has_loose_script = any("/" not in each.name and each.path.suffix == ".py" for each in originals)

    def is_graded(each: Submission) -> bool:
        if each.is_run_copy:  # it stands in only for an original that was not handed in
            is_loose_run = has_loose_script and not each.origin.lms
            return each in fitting and each.origin.owner not in served and not is_loose_run
        if each.made_by and each not in fitting:
            return False
        is_damaged = bool(each.problem) and may_hold_answers(each.path)
        return each in fitting or is_damaged or each.origin.owner not in served

    return [each for each in seen if is_graded(each)]


def _remark(submission: Submission, seen: Seen, chosen: list[Lesson]) -> str:
    if (lesson := seen[submission]) is None:
        return submission.problem or NO_EXERCISES
    if chosen and lesson not in chosen:
        graded = " with ".join(each.name for each in chosen)
        return f"This looks like lesson {lesson.name}, but {graded} is being graded."
    return ""


def _reason_to_skip(submission: Submission, seen: Seen, chosen: list[Lesson]) -> str:
    if submission.is_run_copy:
        return "A training run's copy of a model file."
    if submission.problem and not submission.made_by and not may_hold_answers(submission.path):
        return "Not a notebook or a .py file."
    return _remark(submission, seen, chosen) or "It is not at the top of the course's folder."
