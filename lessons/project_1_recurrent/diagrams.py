"""Diagrams of project 1."""

from seq2seq.plots import Diagram


def whole_model():
    diagram = Diagram()
    diagram.stack(
        0,
        0,
        ("source", "source\n[batch, source]", "text"),
        ("embed source", "1. TiedEmbedding", "embedding"),
        ("encoder", "3. SourceEncoder\nwith 2. SentenceDropout", "encoder"),
        ("memory", "memory [batch, source, 2 × width]\nreal [batch, source]", "text"),
    )
    diagram.box("start", 1, 3, "decoder.start", "decoder")
    diagram.stack(
        2,
        0,
        ("written", "decoder_input\n[batch, target]", "text"),
        ("embed target", "1. TiedEmbedding", "embedding"),
        ("y", "y\n[batch, target, width]", "text"),
        ("decoder", "5. TargetDecoder\nwith 4. SourceAttention\nand 2. SentenceDropout", "decoder"),
        ("output", "1. TiedEmbedding.logits", "embedding"),
        ("logits", "logits\n[batch, target, vocabulary]", "text"),
    )
    diagram.arrow("memory", "start").arrow("start", "decoder", label="state")
    return diagram.group("embed source", "output", label="6. RecurrentTranslator")


def decoder_step():
    diagram = Diagram(math=True)
    diagram.stack(
        1,
        0,
        ("y", "$y_t$", "text"),
        ("join", r"$[y_t; \tilde{s}_{t-1}]$", "layer"),
        ("cell", "cell", "decoder"),
        ("attention", "attention, with query $h_t$", "attention"),
        ("combine", "combine $[$context$_t; h_t]$", "layer"),
        ("output", r"$\tilde{s}_t$", "layer"),
    )
    diagram.box("fed", 0, 1, r"$\tilde{s}_{t-1}$", "text").arrow("fed", "join")
    diagram.box("state", 0, 2, r"$k \odot h_{t-1}$,  $c_{t-1}$", "text").arrow("state", "cell")
    diagram.box("source", 0, 3, "keys, memory, mask", "encoder").arrow("source", "attention")
    diagram.box("new", 2, 2, "$h_t$, $c_t$: to the next step", "text").arrow("cell", "new")
    diagram.box("weights", 2, 3, r"$\alpha_t$: to the heatmap", "text").arrow(
        "attention", "weights"
    )
    diagram.box("next", 2, 5, "to the next step,\nand to the output layer", "text")
    return diagram.arrow("output", "next")


def beam_rows():
    diagram = Diagram()
    before = ["the  −0.4", "a  −1.3", "yes </s>  −0.6", "sure  −1.0"]
    after = ["the house  −0.7", "the town  −1.9", "yes </s>  −0.6", "sure </s>  −1.2"]
    for row, parent in enumerate([0, 0, 2, 3]):
        role = "decoder" if row < 2 else "encoder"
        diagram.box(f"old{row}", row, 0, f"row {row}\n{before[row]}", role)
        diagram.box(f"new{row}", row, 2, f"state of row {parent}\n{after[row]}", role)
    for row, parent in enumerate([0, 0, 2, 3]):
        diagram.arrow(f"old{parent}", f"new{row}", straight=True, dashed=row == 2)
    return diagram.group("old0", "new1", label="sentence 0").group(
        "old2", "new3", label="sentence 1"
    )
