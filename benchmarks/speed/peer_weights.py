"""Our Transformer's weights under JoeyNMT's names, so that both sides search with one model."""

from typing import Any

import numpy as np

Weights = dict[str, np.ndarray]


def peer_weights(model: Any) -> Weights:
    table = model.encoder.embedding.table.numpy()
    tied = ("src_embed.lut", "trg_embed.lut", "decoder.output_layer")
    weights = {f"{name}.weight": table for name in tied}
    weights |= _norm("encoder.layer_norm", model.encoder.norm)
    weights |= _norm("decoder.layer_norm", model.decoder.norm)
    for depth, block in enumerate(model.encoder.blocks):
        name = f"encoder.layers.{depth}"
        weights |= _norm(f"{name}.layer_norm", block.sublayers[0].norm)
        weights |= _attention(f"{name}.src_src_att", block.self_attention)
        weights |= _feed_forward(f"{name}.feed_forward", block)
    for depth, block in enumerate(model.decoder.blocks):
        name = f"decoder.layers.{depth}"
        weights |= _norm(f"{name}.x_layer_norm", block.sublayers[0].norm)
        weights |= _attention(f"{name}.trg_trg_att", block.self_attention)
        weights |= _norm(f"{name}.dec_layer_norm", block.sublayers[1].norm)
        weights |= _attention(f"{name}.src_trg_att", block.cross_attention)
        weights |= _feed_forward(f"{name}.feed_forward", block)
    return weights


def _linear(name: str, layer: Any) -> Weights:
    kernel = layer.kernel.numpy().T  # PyTorch keeps [outputs, inputs]
    bias = np.zeros(len(kernel), "float32") if layer.bias is None else layer.bias.numpy()
    return {f"{name}.weight": kernel, f"{name}.bias": bias}


def _norm(name: str, layer: Any) -> Weights:
    return {f"{name}.weight": layer.gain.numpy(), f"{name}.bias": layer.bias.numpy()}


def _attention(name: str, layer: Any) -> Weights:
    return (
        _linear(f"{name}.q_layer", layer.query)
        | _linear(f"{name}.k_layer", layer.key)
        | _linear(f"{name}.v_layer", layer.value)
        | _linear(f"{name}.output_layer", layer.out)
    )


def _feed_forward(name: str, block: Any) -> Weights:
    return (
        _norm(f"{name}.layer_norm", block.sublayers[-1].norm)
        | _linear(f"{name}.pwff_layer.0", block.feed_forward.expand)
        | _linear(f"{name}.pwff_layer.3", block.feed_forward.contract)
    )
