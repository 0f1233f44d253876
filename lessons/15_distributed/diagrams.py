"""Diagrams of lesson 15."""

import numpy as np

from seq2seq import plots


def mirrored():
    diagram = plots.Diagram(math=True)
    diagram.box("batch", 0, 0, "One batch: [32, time]", "embedding", span=2)
    diagram.box("sum", 0, 3, "All-reduce:  $g = g_0 + g_1$", "attention", span=2)
    for k in range(2):
        diagram.stack(
            k,
            1,
            (f"model{k}", f"Replica {k}: 16 rows [16, time]\nand its copy of $w$", "encoder"),
            (f"gradient{k}", f"$g_{k}$, shaped like $w$", "text"),
        )
        diagram.box(f"step{k}", k, 4, "clip $g$, update\nits copy of $w$", "encoder")
        diagram.arrow("batch", f"model{k}").arrow(f"gradient{k}", "sum", f"step{k}")
    return diagram


def parameter_server():
    diagram = plots.Diagram(math=True)
    versions = [f"w{t}" for t in range(5)]
    diagram.box("server", 0, 1, "Server", "text")
    for t, name in enumerate(versions):
        diagram.box(name, t + 1, 1, f"$w_{t}$", "layer")
    diagram.arrow(*versions)
    diagram.box("slow", 2, 2, "Worker A computes a gradient at $w_0$", "encoder", span=3)
    diagram.arrow("w0", "slow", "w4")
    diagram.box("others", 2, 0, "meanwhile, B, C and D send theirs", "decoder", span=3)
    for name in versions[1:4]:
        diagram.arrow("others", name)
    return diagram


def pipeline():
    layers, tokens = 4, 7
    token = np.arange(1.0, layers + tokens)[None, :] - np.arange(layers)[::-1, None]
    token[(token < 1) | (token > tokens)] = np.nan
    return plots.matrix(
        token,
        [f"device {k}: layer {k}" for k in range(layers, 0, -1)],
        range(1, layers + tokens),
        column_label="time step",
        digits=0,
        limits=(-2, 9),
        title="Which token each device is working on",
    )
