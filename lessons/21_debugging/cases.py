"""Draw five cases from a number, and write their code. This file does not import TensorFlow."""

import hashlib
import textwrap
from typing import NamedTuple

from .changes import CHANGES, PARTS, Change

# A draw is stored in handouts, so it must never change. It uses only the first release's changes.
FIRST_RELEASE = 25
PUBLIC_FAULTS = [  # draw 0
    "end marker not trained",
    "validation leak",
    "no warm-up",
    "reads the wrong position",
    "no positions",
]

CELL = '''\
@exercise(points=2, repair=True, hints=CASE_HINTS)
class {name}(HealthyRun):
    """Repair the one part that is wrong, and name the fault."""

{code}

    def diagnosis(self):
        ### BEGIN SOLUTION
        return "{diagnosis}"

    # The repair, which replaces the definition above:
{repair}
        ### END SOLUTION'''


class Case(NamedTuple):
    name: str
    changes: list[Change]  # one for each part
    broken: Change  # the one of them whose fault is put in

    @property
    def fault(self):
        return self.broken.fault

    def code(self, repair=None):
        """The body of the class. A `repair` takes the place of the broken change's code."""
        if repair is None:
            repair = self.broken.code.replace(self.fault.right, self.fault.wrong)
        texts = [repair if change is self.broken else change.code for change in self.changes]
        return "\n\n".join(map(_indented, texts))

    def source(self):
        """The exercise, with the diagnosis and the repair between the markers of a solution."""
        repair = _indented(self.broken.code)
        return CELL.format(
            name=self.name, code=self.code(), diagnosis=self.fault.name, repair=repair
        )


def draw(number):
    """Five cases. Each change occurs in exactly one of them, so no comparison shows the faults."""
    changes = sorted(CHANGES[:FIRST_RELEASE], key=lambda change: _rank(number, change))
    broken = _with_faults(changes, number)
    harmless = [change for change in changes if change not in broken]
    cases = []
    for position, own in enumerate(broken, start=1):
        chosen = [own if part == own.part else _take(harmless, part) for part in PARTS]
        cases.append(Case(f"case_{position}", chosen, own))
    return cases


def exercises_text(number):
    """The end of `exercises.py`, for this draw."""
    classes = [case.source() for case in draw(number)]
    declared = f"declare_checks([case_1, case_2, case_3, case_4, case_5], draw({number}))"
    return "\n\n\n".join(["# BEGIN CASES", *classes, f"{declared}\n# END CASES"])


def _with_faults(changes, number):
    """At most two are in one part, and none is in the place that it has in the public notebook."""
    by_name = {change.fault.name: change for change in changes if change.fault}
    if number == 0:
        return [by_name[name] for name in PUBLIC_FAULTS]
    candidates = sorted(by_name.values(), key=lambda change: _rank(f"{number} fault", change))
    chosen = []
    for public in PUBLIC_FAULTS:
        parts = [change.part for change in chosen]
        allowed = [c for c in candidates if c.fault.name != public and parts.count(c.part) < 2]
        chosen.append(allowed[0])
        candidates.remove(allowed[0])
    return chosen


def _rank(number, change):
    """A hash, because a library's random numbers may change with its version."""
    return hashlib.sha256(f"{number} {CHANGES.index(change)}".encode()).digest()


def _take(changes, part):
    first = next(change for change in changes if change.part == part)
    changes.remove(first)
    return first


def _indented(code):
    return textwrap.indent(textwrap.dedent(code).strip(), "    ")
