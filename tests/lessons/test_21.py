"""Lesson 21: the draws, what a notebook reveals, the cases' check, and each fault's symptom."""

import ast
import dataclasses
import functools
import hashlib
import html
import itertools
import re
from collections import Counter
from textwrap import dedent, indent

import keras
import numpy as np
import pytest

import seq2seq
from seq2seq._common.errors import UserError
from seq2seq.course import start, toolkit
from seq2seq.course.authoring.notebooks import build_notebook
from seq2seq.course.authoring.solved_run import Outcome
from seq2seq.course.exercises.judge import answer_key, judge
from seq2seq.course.exercises.observe import observe
from seq2seq.course.lessons import find_lesson, import_exercises
from seq2seq.course.slides.executions import Executions
from seq2seq.course.slides.outline import outline
from seq2seq.course.slides.reader_view import shown_notebook
from seq2seq.course.variants import vary

LESSON = find_lesson("21")
CASES = import_exercises(LESSON.folder / "cases.py")
FAULTS = {each.fault.name: each.fault for each in CASES.CHANGES if each.fault}
EVERY_FAULT = pytest.mark.parametrize("fault", FAULTS)


def faults_of(number):
    return [case.fault.name for case in CASES.draw(number)]


@functools.cache
def first_case_with(fault, first_draw=0):
    """(the number of a draw, its case)"""
    drawn = ((n, case) for n in itertools.count(first_draw) for case in CASES.draw(n))
    return next((n, case) for n, case in drawn if case.fault.name == fault)


def drawn_lesson(number):
    return vary(LESSON, {"cases": str(number)})


def run_class(code, diagnosis=""):
    namespace = dict(vars(LESSON.module))
    exec(
        f"class Run(HealthyRun):\n{code}\n    def diagnosis(self): return {diagnosis!r}", namespace
    )
    return namespace["Run"]


# Draws


def test_a_draw_never_changes():
    """Handouts store only the number. If this fails, undo the change: do not edit the test."""
    assert faults_of(482913) == [
        "rate decays too soon",
        "length limit too low",
        "dropout left on",
        "attends to padding",
        "validation leak",
    ]
    code = "".join(case.code() for number in range(200) for case in CASES.draw(number))
    assert hashlib.sha256(code.encode()).hexdigest()[:16] == "52c3553a22fe3a90"


def test_a_fault_that_is_added_later_changes_no_draw(monkeypatch):
    before = [CASES.draw(number) for number in range(20)]
    first = CASES.CHANGES[0]
    added = first._replace(code="limit = 1", fault=first.fault._replace(name="new"))
    monkeypatch.setattr(CASES, "CHANGES", [*CASES.CHANGES, added])
    assert [CASES.draw(number) for number in range(20)] == before


def test_draws_use_all_the_faults_and_none_in_its_public_place():
    assert len(FAULTS) >= 12
    assert {each.part for each in CASES.CHANGES if each.fault} == set(CASES.PARTS)
    counts = Counter()
    for number in range(1, 300):
        cases = CASES.draw(number)
        counts.update(case.fault.name for case in cases)
        assert all(a != b for a, b in zip(faults_of(number), faults_of(0), strict=True))
        assert max(Counter(case.broken.part for case in cases).values()) <= 2
        changes = [change for case in cases for change in case.changes]
        assert len(set(changes)) == len(changes) == 25
    assert counts.keys() == FAULTS.keys() and min(counts.values()) > 40


def test_the_public_cases_are_draw_0_and_the_text_lists_every_fault():
    assert (
        (LESSON.folder / "exercises.py").read_text("utf-8").endswith(CASES.exercises_text(0) + "\n")
    )
    assert drawn_lesson(0) == LESSON
    listed = re.findall(
        r"^# \| (\w+) \| `(.*?)` \|", LESSON.source.read_text("utf-8"), re.MULTILINE
    )
    assert listed == [(each.part, each.fault.name) for each in CASES.CHANGES if each.fault]


@pytest.mark.parametrize("value", ["seven", "07", "1234567890"])
def test_a_draw_must_be_a_number(value):
    with pytest.raises(UserError, match="whole number"):
        drawn_lesson(value)


# What a student can see


def test_notebooks_differ_only_in_the_bodies_of_their_cases():
    def without_the_changes(lesson):
        cells = []
        for cell in build_notebook(lesson).cells:
            source = cell.source.replace(f', variant="{lesson.variant}"', "")
            source = re.sub(r'(?s)^(class case_.*?""".*?""").*(def diagnosis)', r"\1\2", source)
            cells.append((source, cell.metadata))
        hints = [exercise.hints for exercise in lesson.exercises.values()]
        return cells, hints, [lesson.asked(name) for name in lesson.exercises]

    assert without_the_changes(drawn_lesson(1)) == without_the_changes(LESSON)


@EVERY_FAULT
def test_no_name_or_comment_marks_the_broken_change(fault):
    _, case = first_case_with(fault)
    broken, repaired = case.code(), case.code(case.broken.code)
    assert broken != repaired and not re.search("[#\"']", broken)

    def own_names(code):
        nodes = ast.walk(ast.parse(f"class Run:\n{code}"))
        return {getattr(node, field, None) for node in nodes for field in ("id", "name", "arg")}

    harmless = "\n".join(each.code for each in CASES.CHANGES)
    assert own_names(broken) <= own_names(harmless)


def test_the_slides_show_each_whole_case_and_not_its_repair(tmp_path):
    slides = outline(shown_notebook(LESSON, Executions(tmp_path)), executed=False)
    shown = html.unescape(re.sub("<.*?>", "", "".join(slide.body for slide in slides)))
    for case in CASES.draw(0):
        assert all(line in shown for line in case.code().splitlines())
        assert f'"{case.fault.name}"' not in shown
        assert indent(dedent(case.broken.code).strip(), "    ") not in shown


def test_the_site_shows_the_outputs_of_the_unrepaired_cases(tmp_path, monkeypatch):
    blanks = []

    def run_lesson(lesson, *, blank, **_):
        blanks.append(blank)
        return Outcome()

    monkeypatch.setattr("seq2seq.course.slides.executions.run_lesson", run_lesson)
    Executions(tmp_path).execute(LESSON)
    Executions(tmp_path).execute(find_lesson("04"))
    assert blanks == [True, False]


def test_a_pasted_healthy_run_is_told_only_that_it_changed_too_much(capsys):
    class case_1(LESSON.module.HealthyRun):
        def training_pairs(self, pairs, validation):
            return pairs

        def diagnosis(self):
            return faults_of(0)[0]

    start(LESSON.name).check(case_1)
    assert capsys.readouterr().out.splitlines()[1].startswith("  Change only the part")


def test_the_solution_never_stands_in_for_a_case():
    lesson, case_1 = start(LESSON.name), run_class(CASES.draw(0)[0].code())
    case_1.__name__ = "case_1"
    assert lesson.use(case_1) is case_1


# The check


def verdict_on(fault, code, diagnosis=None, seed=0):
    number, case = first_case_with(fault)
    exercise = drawn_lesson(number).exercises[case.name]
    observed = observe(exercise, run_class(code, diagnosis or fault), seed, trusted=True)
    return judge(exercise, observed, key_of(exercise, seed))


key_of = functools.cache(answer_key)


@pytest.mark.quick_cases("no shift")
@EVERY_FAULT
def test_a_case_needs_its_name_and_one_repair(fault):
    _, case = first_case_with(fault)
    repaired = case.code(case.broken.code)
    for seed in (0, 31):
        assert verdict_on(fault, repaired, seed=seed).passed
        assert verdict_on(fault, case.code(""), seed=seed).passed
        assert verdict_on(fault, case.code(), seed=seed).mistake == "not_repaired"
        assert verdict_on(fault, "", seed=seed).mistake == "the_healthy_run"


@pytest.mark.full
def test_a_wrong_name_is_told_what_rules_it_out():
    _, case = first_case_with("no shift")
    for name in FAULTS.keys() - {"no shift"}:
        verdict = verdict_on("no shift", case.code(case.broken.code), name)
        assert verdict.points == 0 and FAULTS[name].symptom in verdict.message


@pytest.mark.full
@pytest.mark.parametrize("part", CASES.PARTS)
def test_any_harmless_change_is_a_repair_and_any_other_fault_is_not(part):
    changes = [each for each in CASES.CHANGES if each.part == part]
    _, case = first_case_with(fault := changes[0].fault.name)
    for change in changes:
        assert verdict_on(fault, case.code(change.code), seed=31).passed, change.code
        if change.fault:
            wrong = change.code.replace(change.fault.right, change.fault.wrong)
            assert not verdict_on(fault, case.code(wrong), seed=31).passed, wrong


@pytest.mark.full
def test_undoing_a_change_to_the_loss_or_the_optimiser_is_always_noticed():
    """Every case has one of these that is harmless, so the healthy run never passes."""
    checks = import_exercises(LESSON.folder / "case_checks.py")
    for seed in (0, 31):
        given = checks._inputs(np.random.default_rng(seed))
        for change in CASES.CHANGES:
            if change.part in ("loss", "optimiser"):
                changed, healthy = run_class(indent(dedent(change.code), "    "))(), run_class("")()
                assert not checks._behave_alike(change.part, changed, healthy, given), change.code


def rate(formula):
    return f"def rate(self, step, steps): return {formula}"


RATES = {  # near the limits of the check, on both sides. The slow test trains with them
    rate("0.005"): True,
    rate("0.008 * min(step / 8, 1, 2 - 2 * step / steps)"): True,
    rate("0.011 * min(step / 70, 1, 2 - 2 * step / steps)"): True,
    rate("0.015 * min(step / 100, 2 - 2 * step / steps)"): True,
    rate("0.008 * min(step / 50, 0.982 ** (step - 50))"): True,
    rate("0.003 * min(step / 60, 1, 2 - 2 * step / steps)"): True,
    rate("0.011 * min(step / 5, 1, 2 - 2 * step / steps)"): False,
    rate("0.03 * min(step / 100, 2 - 2 * step / steps)"): False,
    rate("0.008 * min(step / 50, 0.95 ** (step - 50))"): False,
    rate("0.0005"): False,
}
OTHER_REPAIRS = [
    *(("no warm-up", code, is_right) for code, is_right in RATES.items()),
    ("validation leak", "def training_pairs(self, pairs, _): return sorted(2 * pairs)", True),
    ("validation leak", "def training_pairs(self, pairs, v): return pairs + v[:1]", False),
    ("poisoned batches", "def keep(self, french, english): return english[0] != english[1]", True),
    ("poisoned batches", "def keep(self, french, english): return False", False),
    ("no shift", "def decoder_input(self, target): return np.roll(target, 1, axis=1)", False),
    ("sees the future", "def target_mask(self, n): return ops.tril(ops.ones((n, n)))", True),
    ("sees the future", "def target_mask(self, n): return np.eye(n, dtype=bool)", False),
    ("attends to padding", "def source_mask(self, source): return source == PAD", False),
    ("no positions", "def positions(self, length, d_model): return np.eye(length, d_model)", True),
    (
        "softmax twice",
        "def loss(self, logits, target): return keras.losses.SparseCategoricalCrossentropy("
        "from_logits=True, ignore_class=PAD)(target, logits)",
        True,
    ),
    ("softmax twice", "def loss(self, logits, target): return 0.0", False),
    ("length limit too low", "def length_limit(self, source_length): return 25", True),
    ("length limit too low", "def length_limit(self, source_length): return 8", False),
]


@pytest.mark.full
def test_a_repair_is_judged_by_what_it_does():
    for fault, code, is_right in OTHER_REPAIRS:
        verdict = verdict_on(fault, first_case_with(fault)[1].code(code))
        assert verdict.status == ("passed" if is_right else "failed"), (code, verdict.message)


# Symptoms. Each is the `symptom` of changes.py, as a test of a report `r`.


def symptoms(r, data):
    ratio, loss, example = r.curves["update ratio"], r.curves["loss"], r.examples[0]
    pairs, true_pairs = [r.typical_pair, r.extreme_pair], {*data.train, *data.validation}
    forced = [word for each in r.examples for word in each.forced]
    reversal = abs(r.loss_with_reversed_source - r.validation_loss)
    shown = {
        "misaligned pairs": not true_pairs & set(pairs),
        "validation leak": r.bleu > r.unseen_bleu + 15,
        "no shift": example.decoder_input == example.target,
        "poisoned batches": len(set(r.extreme_pair[1])) == 1,
        "too little data": r.training_loss < 0.5 and r.validation_loss > r.training_loss + 2,
        "sees the future": np.triu(r.self_attention.matrix(), 1).max() > 0.01,
        "attends to padding": r.attention_on_padding >= 0.005,
        "no positions": r.loss_with_other_source > r.validation_loss + 0.5 and reversal < 0.005,
        "padding in the loss": example.forced[-1] == example.target[-1] == "<pad>",
        "softmax twice": loss.min() > loss[0] - 1,
        "end marker not trained": r.accuracy > 0.35 and "</s>" not in forced,
        "rate too high": ratio.max() > max(0.05, ratio[0]),
        "no warm-up": ratio.argmax() == 0,
        "rate decays too soon": ratio[len(ratio) // 2 :].max() < 1e-4,
        "dropout left on": r.changed > 0,
        "length limit too low": r.length_ratio < 0.8 and r.ended < 0.5,
        "reads the wrong position": 0.5 < r.accuracy < 0.8 and len(set(example.translation)) == 1,
    }
    assert shown.keys() == FAULTS.keys()
    return {name for name, is_shown in shown.items() if is_shown}


def new_clinic(corpus, steps, seed):
    keras.utils.set_random_seed(seed)
    return toolkit.Clinic(corpus, LESSON.exercises["measured_step"].reference, steps)


@pytest.mark.full
def test_symptoms_that_need_no_learning_show_after_a_few_steps_on_the_primer():
    corpus = seq2seq.load_corpus("primer-mini", reverse=True)
    clinic = new_clinic(dataclasses.replace(corpus, train=corpus.train[:400]), steps=4, seed=0)
    faults = ["no shift", "sees the future", "attends to padding", "dropout left on"]
    healthy = clinic.examine(LESSON.module.HealthyRun())
    assert not symptoms(healthy, clinic.data) & set(faults)
    for fault in faults:
        report = clinic.examine(run_class(first_case_with(fault)[1].code())())
        assert symptoms(report, clinic.data) & set(faults) == {fault}
    again = clinic.examine(LESSON.module.HealthyRun())  # nothing is left of the other runs
    np.testing.assert_allclose(again.curves["loss"], healthy.curves["loss"], rtol=1e-4)


@functools.cache
def real_clinic(seed):
    try:
        return new_clinic(seq2seq.load_corpus("multi30k-fr-en"), steps=200, seed=seed)
    except UserError as error:
        pytest.skip(str(error))


@pytest.mark.slow
@EVERY_FAULT
@pytest.mark.parametrize("seed", [0, 1, 2])
def test_a_fault_shows_only_its_own_symptom_and_its_repair_removes_it(seed, fault):
    """So what rules out a wrong name is true. Each seed has other harmless changes."""
    clinic, (_, case) = real_clinic(seed), first_case_with(fault, first_draw=100 * seed)
    broken = clinic.examine(run_class(case.code())())
    repaired = clinic.examine(run_class(case.code(case.broken.code))())
    print(f"{seed} {fault}: BLEU {broken.unseen_bleu:.1f}, repaired {repaired.unseen_bleu:.1f}")
    assert symptoms(broken, clinic.data) == {fault}
    assert symptoms(repaired, clinic.data) == set()
    assert repaired.unseen_bleu > 20


@pytest.mark.slow
@pytest.mark.parametrize("code", RATES)
def test_the_check_accepts_the_rates_that_train_well(code):
    loss = real_clinic(0).fit(run_class(f"    {code}")())
    print(f"{code}: {loss:.2f}")
    assert (loss < 2.55) == RATES[code]
