"""Diagrams of lesson 9."""

from seq2seq.plots import Diagram


def two_windows():
    diagram = Diagram()
    for first, title, window in [(0, "Centred", (1, 2, 3)), (5, "Causal", (0, 1, 2))]:
        diagram.box(title, first, 3, f"{title} window", "text", span=4)
        for t, word in enumerate(["<s>", "the", "red", "house"]):
            diagram.box(f"{title}{t}", first + t, 0, word, "embedding")
        diagram.stack(
            first + 2, 1, (f"{title}h", "k = 3", "decoder"), (f"{title}y", "house?", "text")
        )
        for t in window:
            diagram.arrow(f"{title}{t}", f"{title}h", straight=True)
    return diagram.box("gap", 4, 0, "  ", "text")


def widening_view():
    diagram = Diagram(math=True)
    for row, name in enumerate(["input", "layer 1", "layer 2"]):
        diagram.box(name, 0, row, name, "text")
        for t in range(1, 7):
            seen = t >= 2 + 2 * row
            diagram.box(f"{row},{t}", t, row, f"${'xgh'[row]}_{t}$", "decoder" if seen else "text")
            for earlier in range(t - 2, t + 1) if seen and row else ():
                diagram.arrow(f"{row - 1},{earlier}", f"{row},{t}", straight=True)
    return diagram


def convs2s():
    diagram = Diagram(math=True)
    diagram.stack(
        0,
        0,
        ("e", "$e$: source words + positions\n[batch, source, units]", "embedding"),
        ("conv", "centred convolution\n[batch, source, 2 × units]", "encoder"),
        ("glu", "GLU", "encoder"),
        ("add", "+", "op"),
        ("z", "$z$", "text"),
    )
    diagram.residual("e", "add").group("conv", "add", label="× N")
    diagram.stack(
        3,
        0,
        ("g", "$g$: decoder input + positions\n[batch, target, units]", "embedding"),
        ("causal", "causal convolution\n[batch, target, 2 × units]", "decoder"),
        ("glu2", "GLU", "decoder"),
        ("h", "$h$", "text"),
        ("with", "+", "op"),
        ("add2", "+", "op"),
        ("out", "linear: logits\n[batch, target, vocab_size]", "output"),
    )
    diagram.box("values", 1, 4, "+", "op").arrow("z", "values").arrow("e", "values")
    diagram.stack(2, 3, ("query", "query $W_q h + g$", "layer"), ("hop", "attention", "attention"))
    diagram.arrow("h", "query").arrow("g", "query").arrow("hop", "with", label="$W_c c$")
    diagram.arrow("values", "hop", label="values $z + e$").arrow("z", "hop", label="keys $z$")
    note = "Each circled sum, and the query,\nis multiplied by $\\sqrt{0.5}$."
    diagram.box("scale", 0, 6, note, "text", span=2)
    return diagram.residual("g", "add2").group("causal", "query", "hop", "add2", label="× N")
