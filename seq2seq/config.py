"""The settings of a model. Every layer may read them, and reading them needs no TensorFlow."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, model_validator

EncoderName = Literal[
    "lstm",
    "bahdanau",
    "luong",
    "gnmt",
    "convs2s",
    "transformer",
    "rnmt-plus",
    "cascaded",
    "multi-column",
    "transparent",
    "universal",
]
DecoderName = Literal[
    "lstm", "bahdanau", "luong", "gnmt", "convs2s", "transformer", "rnmt-plus", "universal"
]
DropoutKind = Literal[
    "none", "non-recurrent", "variational", "word", "non-recurrent+word", "variational+word"
]
WITH_HEADS = {"transformer", "rnmt-plus", "cascaded", "multi-column", "transparent", "universal"}


class ModelConfig(BaseModel):
    """docs/models.md explains each setting."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    encoder: EncoderName = "transformer"
    decoder: DecoderName = "transformer"
    vocab_size: int = Field(4000, ge=5)
    width: int = Field(128, ge=2, multiple_of=2)
    embedding_width: PositiveInt | None = None  # None: the same as `width`
    encoder_layers: PositiveInt = 3
    decoder_layers: PositiveInt = 3
    tie_embeddings: bool = False
    dropout: float = Field(0.1, ge=0, lt=1)
    recompute: bool = False
    init_gain: float = Field(1.0, gt=0)

    # Switches for ablations
    heads: PositiveInt = 4
    layer_norm: bool = True
    residuals: bool = True

    # Recurrent models
    cell: Literal["lstm", "gru"] = "lstm"
    dropout_kind: DropoutKind = "non-recurrent"
    score: Literal["dot", "general", "concat"] = "general"
    scaled_score: bool = False
    input_feeding: bool = True
    embedding_gain: float = Field(1.0, gt=0)
    uniform_init: float | None = Field(None, gt=0)

    # ConvS2S
    kernel_size: PositiveInt = 3
    convolutions: tuple[tuple[PositiveInt, PositiveInt], ...] | None = Field(None, min_length=1)

    # Transformers
    feed_forward: PositiveInt = 512
    pre_norm: bool = True
    transparent: bool = False
    halting: bool = False

    # Hybrids
    cascade_layers: PositiveInt = 2
    encoder_from: str | None = None
    decoder_from: str | None = None
    recurrent_from: str | None = None
    transformer_from: str | None = None
    freeze: bool = True
    parts: dict[str, "ModelConfig"] = {}  # the settings of those earlier runs

    @model_validator(mode="after")
    def _heads_divide_the_width(self) -> Self:
        uses_heads = {self.encoder} - {"rnmt-plus"} | {self.decoder}
        if uses_heads & WITH_HEADS and self.width % self.heads:
            raise ValueError(f"width={self.width} cannot be shared among heads={self.heads}")
        return self

    @property
    def word_width(self) -> int:
        """The width of embeddings in recurrent and convolutional models."""
        return self.embedding_width or self.width

    def part(self, name: str) -> "ModelConfig":
        """The settings for one part: its shape is the earlier run's if it comes from one."""
        if name not in self.parts:
            return self
        ours = {"dropout": self.dropout, "dropout_kind": self.dropout_kind}
        return self.parts[name].model_copy(update=ours)

    def blocks(self, depth: int) -> tuple[tuple[int, int], ...]:
        """The (width, kernel size) of each ConvS2S block."""
        return self.convolutions or ((self.width, self.kernel_size),) * depth
