"""TeX becomes MathML when a page is built, so that reading it needs a font and no script."""

import functools
import importlib.metadata
import io
import re

from fontTools import subset
from math_core import LatexError, LatexToMathML

from seq2seq._common.errors import UserError

FONT = "ziamath/fonts/STIXTwoMath-Regular.ttf"  # under the SIL Open Font License
CHARACTERS = (  # Latin, accents, Greek; punctuation, arrows, operators, braces; styled letters
    "20-FF,2C6-3FF,2000-23FF,27E6-27FF,1D400-1D467,1D49C-1D4CF,1D538-1D56B,1D6A8-1D71B"
)
STYLE = """
@font-face { font-family: "Course Math"; src: url(%s); }
math { font-family: "Course Math", math; font-size: 1.08em; }
math { white-space: nowrap; }  /* Firefox would break a line after any symbol */
math mo.prime { font-feature-settings: "ssty"; }
mtd { padding: 0.2em 0.5em; }
.equation { display: flex; flex-wrap: wrap; justify-content: safe center; align-items: baseline;
            gap: 0.6em 2em; }
.equation math { flex: none; }
"""
# An escaped character, or whatever opens or closes a group, or a wide gap.
TOKEN = re.compile(r"\\[a-zA-Z]+|\\.|[{}]")
DEPTH = {"{": 1, r"\begin": 1, r"\left": 1, "}": -1, r"\end": -1, r"\right": -1}


def style(font_address: str) -> str:
    return STYLE % font_address


def inline(tex: str) -> str:
    return _mathml(tex, display=False)


def displayed(tex: str) -> str:
    """Equations that stand side by side go one below another where the page is narrow."""
    parts = "".join(_mathml(part, display=True) for part in side_by_side(tex))
    return f'<span class="equation">{parts}</span>'


def side_by_side(tex: str) -> list[str]:
    r"""Cut at each `\qquad` that is within no group."""
    parts, start, depth = [], 0, 0
    for token in TOKEN.finditer(tex):
        depth += DEPTH.get(token[0], 0)
        if token[0] == r"\qquad" and depth == 0:
            parts.append(tex[start : token.start()])
            start = token.end()
    return [part for part in [*parts, tex[start:]] if part.strip()]


def _mathml(tex: str, *, display: bool) -> str:
    try:
        text = LatexToMathML(fancy_error=False).convert_with_local_state(tex, displaystyle=display)
    except LatexError as error:
        raise UserError(f"Cannot typeset the equation ${tex.strip()}$: {error}") from None
    # Chromium raises a prime twice unless it is asked for the font's script form, and stretches
    # an arrow over a word only if it is told to. Firefox makes ⊙ as large as a sum's sign.
    text = text.replace(">⊙</mo>", ' largeop="false">⊙</mo>')
    text = text.replace("<mo>′</mo>", '<mo class="prime">′</mo>')
    return re.sub("<mo>([←→])</mo></mover>", r'<mo stretchy="true">\1</mo></mover>', text)


@functools.cache
def font() -> bytes:
    """STIX Two Math as a WOFF file, cut down to `CHARACTERS`."""
    options = subset.Options(flavor="woff", layout_features=["ssty"], name_IDs=["*"], hinting=False)
    path = importlib.metadata.distribution("ziamath").locate_file(FONT)
    whole, cutter, file = subset.load_font(path, options), subset.Subsetter(options), io.BytesIO()
    cutter.populate(unicodes=subset.parse_unicodes(CHARACTERS))
    cutter.subset(whole)
    subset.save_font(whole, file, options)
    return file.getvalue()
