"""Layer normalisation (Ba et al. 2016)."""

import tensorflow as tf
from keras import ops

from seq2seq.layers.base import Layer, Tensor


def standardise(x: Tensor, epsilon: float) -> Tensor:
    """Zero mean and unit variance over the last axis, in float32 whatever the precision of `x`.

    Shifting or stretching x changes nothing, so the gradient is what is left of the upstream one
    without its parts along 1 and along y.
    """

    def mean(x: Tensor) -> Tensor:
        return tf.reduce_mean(x, axis=-1, keepdims=True)

    @tf.custom_gradient
    def forward(x: Tensor) -> tuple:
        centred = x - mean(x)
        scale = tf.math.rsqrt(mean(tf.square(centred)) + epsilon)
        y = centred * scale
        return y, lambda upstream: scale * (upstream - mean(upstream) - y * mean(upstream * y))

    return ops.cast(forward(ops.cast(x, "float32")), x.dtype)


class LayerNorm(Layer):
    """With `enabled=False` it has no weights and changes nothing: the switch for ablations."""

    def __init__(self, width: int, enabled: bool = True) -> None:
        super().__init__()
        self.enabled = enabled
        if enabled:
            self.gain = self.add_weight((width,), "ones", name="gain")
            self.bias = self.add_weight((width,), "zeros", name="bias")

    def call(self, x: Tensor) -> Tensor:
        return standardise(x, 1e-6) * self.gain + self.bias if self.enabled else x
