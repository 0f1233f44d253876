"""What the lessons share: batches, training and greedy translation in plain Keras, and a report.

You write the first three in lessons 1, 2 and 5. They work with any Keras model that maps
`(source, decoder_input)` to logits.
"""

from seq2seq.course.toolkit.attention import alignment_error, attention_map, plot_alignment
from seq2seq.course.toolkit.bert import sentence_encoder
from seq2seq.course.toolkit.charts import (
    plot_bleu_by_length,
    plot_by_layer,
    plot_losses,
    plot_points,
)
from seq2seq.course.toolkit.clinic import Clinic
from seq2seq.course.toolkit.clinic.display import show_report
from seq2seq.course.toolkit.gradients import (
    flatten,
    gradient_function,
    set_flat_weights,
    train_again,
    validation_loss,
)
from seq2seq.course.toolkit.halves import (
    PositionalEmbedding,
    RecurrentEncoder,
    TransformerDecoder,
    TransformerEncoder,
)
from seq2seq.course.toolkit.importance import importance_errors
from seq2seq.course.toolkit.noisy_pairs import add_noise, count_kinds, plot_kinds
from seq2seq.course.toolkit.overfitting import train_and_validate
from seq2seq.course.toolkit.published import (
    keras_nlp_logits,
    read_llama,
    read_t5,
    run_translator,
    t5_attention_map,
)
from seq2seq.course.toolkit.retraining import trainer
from seq2seq.course.toolkit.scores import bleu, chrf, chrf_among, next_token_accuracy, sentence_chrf
from seq2seq.course.toolkit.searching import as_graph, plot_beam
from seq2seq.course.toolkit.side_by_side import (
    example_pairs,
    show_outputs,
    show_scores,
    show_side_by_side,
    show_translations,
)
from seq2seq.course.toolkit.small_translator import SmallTranslator
from seq2seq.course.toolkit.stepping import (
    greedy_translator,
    start_decoding,
    translate_in_batches,
    using_weights,
)
from seq2seq.course.toolkit.training import start_from_frequencies, to_ids, train, training_batches
from seq2seq.course.toolkit.transformer import (
    DecoderLayer,
    EncoderLayer,
    MultiHeadAttentionLayer,
    Transformer,
    causal_mask,
    sinusoids,
)
from seq2seq.course.toolkit.translating import translate

__all__ = [
    "Clinic",
    "DecoderLayer",
    "EncoderLayer",
    "MultiHeadAttentionLayer",
    "PositionalEmbedding",
    "RecurrentEncoder",
    "SmallTranslator",
    "Transformer",
    "TransformerDecoder",
    "TransformerEncoder",
    "add_noise",
    "alignment_error",
    "as_graph",
    "attention_map",
    "bleu",
    "causal_mask",
    "chrf",
    "chrf_among",
    "count_kinds",
    "example_pairs",
    "flatten",
    "gradient_function",
    "greedy_translator",
    "importance_errors",
    "keras_nlp_logits",
    "next_token_accuracy",
    "plot_alignment",
    "plot_beam",
    "plot_bleu_by_length",
    "plot_by_layer",
    "plot_kinds",
    "plot_losses",
    "plot_points",
    "read_llama",
    "read_t5",
    "run_translator",
    "sentence_chrf",
    "sentence_encoder",
    "set_flat_weights",
    "show_outputs",
    "show_report",
    "show_scores",
    "show_side_by_side",
    "show_translations",
    "sinusoids",
    "start_decoding",
    "start_from_frequencies",
    "t5_attention_map",
    "to_ids",
    "train",
    "train_again",
    "train_and_validate",
    "trainer",
    "training_batches",
    "translate",
    "translate_in_batches",
    "using_weights",
    "validation_loss",
]
