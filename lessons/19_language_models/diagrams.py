"""Diagrams of lesson 19."""

import numpy as np

from seq2seq import plots
from seq2seq.plots import COLOURS, Diagram


def one_stream():
    diagram = Diagram()
    tokens = ["French:", "Bonne", "nuit", "English:", "Good", "night", "new line"]
    label = "one stack of blocks: each position sees itself and those to its left"
    diagram.box("stack", 1, 1, label, "decoder", span=len(tokens) - 1)
    for column, (read, predicted) in enumerate(zip(tokens, tokens[1:], strict=False), start=1):
        diagram.box(f"in{column}", column, 0, read, "encoder" if column <= 4 else "output")
        diagram.box(f"out{column}", column, 2, predicted, "text" if column < 4 else "output")
        diagram.arrow(f"in{column}", "stack", f"out{column}")
    return diagram.box("reads", 0, 0, role="text").box("predicts", 0, 2, role="text")


def turning():
    figure, axes = plots.figure(1, 3, size=(8.4, 3.1))
    circle = np.linspace(0, 2 * np.pi, 200)
    for ax, (m, n) in zip(axes, [(2, 0), (7, 5), (7, 2)], strict=True):
        ax.plot(np.cos(circle), np.sin(circle), color="#AAB3BE", linewidth=0.8)
        angles = {"query": 0.5 + 0.35 * m, "key": 0.2 + 0.35 * n}
        for (name, angle), colour in zip(angles.items(), ["vermilion", "blue"], strict=True):
            tip, look = np.array([np.cos(angle), np.sin(angle)]), {"color": COLOURS[colour]}
            ax.annotate("", tip, (0, 0), arrowprops={"arrowstyle": "-|>", "lw": 2, **look})
            ax.text(*(tip * [1.35, 1.18]), name, ha="center", va="center", **look)
        score = np.cos(angles["query"] - angles["key"])
        ax.text(0, -0.5, f"score {score:.2f}", ha="center")
        ax.set(xlim=(-1.7, 1.7), ylim=(-1.1, 1.4), aspect="equal")
        ax.set_title(f"query at {m}, key at {n}: {m - n} apart", loc="center", size=10)
        ax.set_axis_off()
    return figure


def groups():
    diagram = Diagram()
    for group in range(2):
        name = f"keys and values of group {group}\neach [batch, keys, d_k]"
        diagram.box(name, 3 * group, 0, role="encoder", span=3)
        for head in range(3 * group, 3 * group + 3):
            label = f"queries of\nhead {head}"
            diagram.box(label, head, 1, role="attention").arrow(name, label)
    return diagram


def block():
    diagram = Diagram()
    diagram.box("x", 1, 0, "x: the new tokens\n[batch, time, d_model]", "text")
    diagram.box("norm1", 0, 1, "RMSNorm", "norm", span=3).arrow("x", "norm1")
    diagram.box("attend", 0, 5, "grouped attention", "attention", span=3)
    diagram.stack(
        0,
        2,
        ("q", "to_query\n[batch, heads, time, d_k]", "layer"),
        ("turn q", "rotate", "embedding"),
    )
    diagram.stack(
        1,
        2,
        ("k", "to_keys\n[batch, groups, time, d_k]", "layer"),
        ("turn k", "rotate", "embedding"),
        ("keys", "join to the past keys\n[batch, groups, before + time, d_k]", "encoder"),
    )
    diagram.box("v", 2, 2, "to_values\n[batch, groups, time, d_k]")
    diagram.box("values", 2, 4, "join to the past values", "encoder")
    diagram.arrow("norm1", "q").arrow("norm1", "k").arrow("norm1", "v", "values", "attend")
    diagram.arrow("turn q", "attend").arrow("keys", "attend")
    diagram.stack(0, 6, ("o", "to_output\n[batch, time, d_model]", "layer"), ("add1", "+", "op"))
    diagram.box("norm2", 1, 7, "RMSNorm", "norm")
    diagram.stack(
        2,
        7,
        ("network", "SwiGLU", "decoder"),
        ("add2", "+", "op"),
        ("out", "to the next block", "text"),
    )
    diagram.arrow("attend", "o").arrow("add1", "norm2", "network")
    return diagram.arrow("x", "add1", "add2")


def low_rank():
    diagram = Diagram()
    diagram.box("x", 0, 0, "x", "text").box("add", 4, 0, "+", "op").box("y", 5, 0, "y", "text")
    diagram.box("W", 1, 0, "W: 960 × 960, frozen", "encoder", span=3)
    diagram.box("A", 1, 1, "A: 960 × 8\nstarts random", "output")
    diagram.box("B", 2, 1, "B: 8 × 960\nstarts at zero", "output").box("scale", 3, 1, "× α / r")
    return diagram.arrow("x", "W", "add", "y").arrow("x", "A", "B", "scale", "add")
