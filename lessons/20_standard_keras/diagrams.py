"""Diagrams of lesson 20."""

from seq2seq.plots import Diagram


def pipeline():
    """Read upwards: the step on the left gives the elements on the right."""
    steps = [
        ("from_tensor_slices", "layer", '"Un chien court.", "A dog runs."\ntwo strings'),
        (
            "map: tokenise",
            "embedding",
            "(source, decoder_input), target\n([source], [target]), [target]",
        ),
        ("cache", "layer", "the same, kept in memory\nafter the first pass"),
        ("shuffle", "layer", "the same, in a new order\nin every pass"),
        (
            "bucket_by_sequence_length",
            "attention",
            "padded batches\n([batch, source], [batch, target]), [batch, target]",
        ),
        ("prefetch", "layer", "the same, made while\nthe model trains"),
    ]
    diagram = Diagram().stack(0, 0, *((step, step, role) for step, role, _ in steps))
    for row, (step, _, elements) in enumerate(steps):
        diagram.box(f"after {step}", 1, row, elements, "text")
    return diagram


def model():
    diagram = Diagram()
    diagram.stack(
        1,
        0,
        ("source", "source\n[batch, source]", "text"),
        ("x", "embedding × √d_model + sinusoids\n[batch, source, d_model]", "embedding"),
        ("encoder", "TransformerEncoder × depth", "encoder"),
        ("memory", "LayerNormalization: the memory\n[batch, source, d_model]", "norm"),
    )
    diagram.stack(
        2,
        0,
        ("input", "decoder_input\n[batch, target]", "text"),
        ("y", "embedding × √d_model + sinusoids\n[batch, target, d_model]", "embedding"),
        ("decoder", "TransformerDecoder × depth", "decoder"),
        ("norm", "LayerNormalization", "norm"),
        ("logits", "Dense: logits\n[batch, target, vocab_size]", "output"),
    )
    for name, column, block in [("left", 0, "encoder"), ("right", 3, "decoder")]:
        diagram.box(name, column, 2, "source != PAD\n[batch, source]", "attention")
        diagram.arrow(name, block, dashed=True)
    return diagram.arrow("memory", "decoder")
