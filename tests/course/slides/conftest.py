import base64
import io
import textwrap

import pytest
from nbformat.v4 import new_output
from PIL import Image

from seq2seq.course.authoring import solved_run
from seq2seq.course.lessons import Lesson
from seq2seq.course.slides.executions import Executions

EXERCISES = '''
from seq2seq.course import exercise


@exercise(points=1, hints=["Twice.", "Add it to itself."])
def double(x):
    """Twice `x`."""
    return x + x  # the secret


@double.probe
def _(answer, rng):
    return {"the result": answer(3)}
'''

LESSON = r"""
# %% [markdown]
# # Lesson 20: Doubling
#
# One is not enough.

# %% tags=["setup"]
from seq2seq import plots
from seq2seq.course import start

lesson = start("20_doubling")

# %% [markdown]
# ## 1. The idea
#
# First some history. It is long.
#
# Add a number to itself:
#
# $$
# y = x + x, \qquad z = \frac{y \qquad}{2},
# $$
#
# where $x$ is any number. That is all.
#
# **Exercise 1.** Write it.

# %%
from exercises import double

# %% [markdown]
# **Predict:** does it rise?

# %%
twice = lesson.use(double, eager=True)
print("<b>six</b> is", twice(3))
lesson.claim(twice(3) > 3, "it rises")
plots.bars({"once": 3, "twice": twice(3)})

# %% [markdown]
# It does, as [another lesson](04_attention.ipynb) explains.
#
# ## 2. Questions
#
# **1.** What is twice nothing?
#
# <details><summary>Answer</summary>
#
# Still nothing.
#
# </details>
#
# ## Read next
#
# - A book.

# %%
lesson.progress()
"""


@pytest.fixture
def lesson(tmp_path):
    folder = tmp_path / "lessons" / "20_doubling"
    folder.mkdir(parents=True)
    (folder / "exercises.py").write_text(EXERCISES, "utf-8")
    (folder / "lesson.py").write_text(textwrap.dedent(LESSON).lstrip(), "utf-8")
    return Lesson(folder)


@pytest.fixture
def executions(tmp_path):
    return Executions(tmp_path / "executed")


@pytest.fixture
def kernel(monkeypatch):
    """Stands in for the kernel, with the outputs of a real one. Lists the lessons that it ran."""
    Image.new("RGB", (60, 30)).save(file := io.BytesIO(), "png")
    plot = new_output("display_data", {"image/png": base64.b64encode(file.getvalue()).decode()})
    audit = '{"failed": [], "unused": [], "peak_bytes": 1, "claims": [{"holds": true}]}'
    printed = {
        "lesson.check": ["✓ double   1/1\n"],
        "twice =": [
            "Downloading a/model (1 MB), once, into /home/ada\n✓ Using your dou",
            "ble.\n<b>six</b> is 6\n✓ As the text says: it rises\n",
        ],
        "lesson.progress": ["Total: 1/1\n"],
        solved_run.AUDIT: [audit],
    }
    ran = []

    def execute(lesson, notebook, reduced):
        ran.append(lesson.name)
        for cell in notebook.cells:
            for start, texts in printed.items():
                if cell.source.startswith(start):
                    cell.outputs = [new_output("stream", text=text) for text in texts]
                    cell.outputs += [plot] if start == "twice =" else []
        return solved_run.Outcome()

    monkeypatch.setattr(solved_run, "_execute", execute)
    return ran
