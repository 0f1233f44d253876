"""Exercises of lesson 20: a whole translator from SentencePiece, tf.data, KerasHub and `fit`.

No check imports tensorflow-text, so an answer earns the same marks with it and without it.
"""

import contextlib
import csv
import inspect
import io
import tempfile
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import keras
import keras_hub
import numpy as np
import sacrebleu
import sentencepiece
import tensorflow as tf
from keras import layers, ops

from seq2seq.course import exercise
from seq2seq.course.exercises.findings import IN_A_GRAPH, can_be_traced, runs_in_a_graph
from seq2seq.course.model_probes import (
    VOCABULARY,
    embeddings_of,
    same,
    shape,
    translator_properties,
    until_false,
)
from seq2seq.models.plain import layers_of, make_weights

PAD, UNKNOWN, START, END = 0, 1, 2, 3
TEXT = tf.TensorSpec([], "string")
IDS = tf.TensorSpec([None, None], "int32")


def made_up_sentences(rng, count):
    words = ["".join(rng.choice(list("aeilnorstu"), rng.integers(2, 7))) for _ in range(40)]
    return [" ".join(rng.choice(words, 8)) for _ in range(count)]


@contextlib.contextmanager
def scratch_folder():
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        yield Path(folder)


@exercise(
    hints=[
        "Make `file = io.BytesIO()`, and pass it as `model_writer`. Afterwards, `file.getvalue()` "
        "gives its bytes.",
        "`sentence_iterator` wants an iterator, not a list: `iter(sentences)`. Every other option "
        "is in the table above.",
    ],
)
def learn_subwords(sentences, vocab_size):
    """Learn a BPE vocabulary with SentencePiece.

    Its markers have the ids PAD, UNKNOWN, START and END. It keeps every character of the text.
    If the text is too short for `vocab_size` subwords, it has fewer.

    sentences  a list of strings
    returns    the SentencePiece model, as bytes
    """
    file = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sentences),
        model_writer=file,
        model_type="bpe",
        vocab_size=vocab_size,
        hard_vocab_limit=False,
        character_coverage=1.0,
        pad_id=PAD,
        unk_id=UNKNOWN,
        bos_id=START,
        eos_id=END,
        minloglevel=2,
    )
    return file.getvalue()


@learn_subwords.probe
def _(answer, rng):
    return until_false(rules_of_the_subwords(answer, rng))


def rules_of_the_subwords(answer, rng):
    sentences, size = [*made_up_sentences(rng, 100), "ça"], int(rng.integers(40, 60))
    proto = answer(sentences, size)
    yield "the result is bytes", isinstance(proto, bytes)
    found = sentencepiece.SentencePieceProcessor(model_proto=proto)
    markers = [found.pad_id(), found.unk_id(), found.bos_id(), found.eos_id()]
    yield "the markers have the ids 0, 1, 2 and 3", markers == [PAD, UNKNOWN, START, END]
    yield "there are `vocab_size` subwords", found.vocab_size() == size
    yield "the method is BPE", found.get_score(6) == -2  # BPE's scores count its merges
    yield "a character that occurs only once is kept", UNKNOWN not in found.encode("ça")
    try:
        smaller = answer(sentences[:3], 5000)
    except RuntimeError:
        smaller = None
    yield "a short text gives a smaller vocabulary, and no error", smaller


def subwords_with(sentences, vocab_size, **changes):
    options = {"model_type": "bpe", "hard_vocab_limit": False, "character_coverage": 1.0}
    options |= {"pad_id": PAD, "unk_id": UNKNOWN, "bos_id": START, "eos_id": END, "minloglevel": 2}
    file = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sentences),
        model_writer=file,
        vocab_size=vocab_size,
        **options | changes,
    )
    return file.getvalue()


@learn_subwords.mistake("You return the file itself. How do you get the bytes in a `BytesIO`?")
def returns_the_file(sentences, vocab_size):
    return io.BytesIO(subwords_with(sentences, vocab_size))


@learn_subwords.mistake(
    "By default SentencePiece has no padding, and 0 is the unknown token. Do you set all four ids?"
)
def default_ids(sentences, vocab_size):
    return subwords_with(sentences, vocab_size, pad_id=-1, unk_id=0, bos_id=1, eos_id=2)


@learn_subwords.mistake("SentencePiece's default method is not BPE. Which option chooses it?")
def unigram_model(sentences, vocab_size):
    return subwords_with(sentences, vocab_size, model_type="unigram")


@learn_subwords.mistake(
    "Rare letters become the unknown token. What share of the characters does it keep by default?"
)
def drops_rare_letters(sentences, vocab_size):
    return subwords_with(sentences, vocab_size, character_coverage=0.9995)


@learn_subwords.mistake("A small corpus raises an error. Which option makes the size a maximum?")
def exact_size(sentences, vocab_size):
    return subwords_with(sentences, vocab_size, hard_vocab_limit=True)


@learn_subwords.alternative
def subwords_through_a_file(sentences, vocab_size):
    with scratch_folder() as folder:
        (folder / "text").write_text("\n".join(sentences), "utf-8")
        sentencepiece.SentencePieceTrainer.train(
            input=str(folder / "text"),
            model_prefix=str(folder / "subwords"),
            model_type="bpe",
            vocab_size=vocab_size,
            hard_vocab_limit=False,
            character_coverage=1,
            minloglevel=2,
            **{"pad_id": 0, "unk_id": 1, "bos_id": 2, "eos_id": 3},
        )
        return (folder / "subwords.model").read_bytes()


@exercise(
    points=2,
    hints=[
        "Start with `if tf_text is not None:`. That case is one line. Return the method "
        "`tokenize` itself, and do not call it.",
        "For the other case, define two inner functions. The first takes bytes, and returns "
        '`np.array(..., "int32")`. The second takes a tensor, and passes it to the first through '
        "`tf.numpy_function`. Return the second.",
        "The second function ends with `return tf.ensure_shape(ids, [None])`.",
    ],
)
def graph_tokenizer(proto, tf_text):
    """Make a function that tokenises one sentence inside a graph. It adds no markers.

    proto    a SentencePiece model, as bytes
    tf_text  the module `tensorflow_text`: use its tokeniser. Or None: then call `sentencepiece`
    returns  a function from a string tensor [] to int32 ids [length]. A graph must know that
             the ids have one axis. The sentence may be empty
    """
    if tf_text is not None:
        return tf_text.SentencepieceTokenizer(proto).tokenize

    processor = sentencepiece.SentencePieceProcessor(model_proto=proto)

    def in_python(sentence):
        return np.array(processor.encode(sentence.decode()), "int32")

    def tokenize(sentence):
        ids = tf.numpy_function(in_python, [sentence], "int32")
        return tf.ensure_shape(ids, [None])

    return tokenize


def through_python(encode, dtype="int32", axes=(None,)):
    def tokenize(sentence):
        ids = tf.numpy_function(lambda text: np.array(encode(text), dtype), [sentence], dtype)
        return tf.ensure_shape(ids, axes)

    return tokenize


class StandInTokenizer:
    """What an answer needs of `tensorflow_text.SentencepieceTokenizer`."""

    def __init__(self, model, out_type="int32", add_bos=False, add_eos=False, **_):
        self.processor = sentencepiece.SentencePieceProcessor(
            model_proto=model, add_bos=add_bos, add_eos=add_eos
        )
        self.dtype = tf.as_dtype(out_type).name

    def tokenize(self, input, name=None):
        with tf.name_scope("tensorflow_text"):
            return through_python(self.processor.encode, self.dtype)(input)


@graph_tokenizer.probe
def _(answer, rng):
    return until_false(rules_of_the_tokenizer(answer, rng))


def rules_of_the_tokenizer(answer, rng):
    sentences = [f"{sentence} été" for sentence in made_up_sentences(rng, 20)]
    proto = subwords_with(sentences, 50)
    expected = sentencepiece.SentencePieceProcessor(model_proto=proto).encode(sentences[0])
    module = SimpleNamespace(SentencepieceTokenizer=StandInTokenizer)
    for case, tf_text in {"with tensorflow-text": module, "without tensorflow-text": None}.items():
        tokenize = answer(proto, tf_text)
        yield f"{case}, the result is a function", callable(tokenize)
        yield f"{case}, it runs in a graph", can_be_traced(tokenize, TEXT)
        graph = tf.function(lambda text, f=tokenize: f(text), autograph=False)
        graph = graph.get_concrete_function(TEXT)
        if tf_text is not None:
            names = [operation.name for operation in graph.graph.get_operations()]
            yield "it uses `tf_text` if there is one", any("tensorflow_text" in n for n in names)
        ids = graph.structured_outputs
        yield f"{case}, the ids are int32", ids.dtype == tf.int32
        yield f"{case}, a graph knows that the ids have one axis", ids.shape.rank == 1
        found = graph(tf.constant(sentences[0])).numpy().tolist()
        yield f"{case}, it adds no markers", not {START, END} & set(found)
        yield f"{case}, the ids are SentencePiece's", found == expected
        yield f"{case}, an empty sentence gives no ids", shape(graph(tf.constant(""))) == (0,)


def encoder_of(proto):
    return sentencepiece.SentencePieceProcessor(model_proto=proto).encode


@graph_tokenizer.mistake("You return the tokeniser object. Which of its methods gives ids?")
def returns_the_object(proto, tf_text):
    return tf_text.SentencepieceTokenizer(proto)


@graph_tokenizer.mistake("You always go through Python. What can you do if `tf_text` is not None?")
def always_python(proto, tf_text):
    return through_python(encoder_of(proto))


@graph_tokenizer.mistake("The next exercise adds the markers. Do you ask the tokeniser for one?")
def adds_the_end(proto, tf_text):
    return tf_text.SentencepieceTokenizer(proto, add_eos=True).tokenize


@graph_tokenizer.mistake(
    "In a graph the sentence has no value yet, so Python cannot read it. Which function calls "
    "Python later, when the value is there?"
)
def reads_the_tensor(proto, tf_text):
    if tf_text is not None:
        return graph_tokenizer(proto, tf_text)
    return lambda sentence: tf.constant(encoder_of(proto)(sentence.numpy()))


@graph_tokenizer.mistake(
    "TensorFlow cannot see what Python will return, and padding needs the number of axes. "
    "How do you tell it the shape?"
)
def unknown_shape(proto, tf_text):
    if tf_text is not None:
        return graph_tokenizer(proto, tf_text)
    return through_python(encoder_of(proto), axes=None)


@graph_tokenizer.mistake(
    "Python gets the sentence as bytes, and `str` turns them into \"b'...'\". How do you decode?"
)
def str_of_bytes(proto, tf_text):
    if tf_text is not None:
        return graph_tokenizer(proto, tf_text)
    return through_python(lambda text: encoder_of(proto)(str(text)))


@graph_tokenizer.alternative
def with_py_function(proto, tf_text):
    if tf_text:
        tokenizer = tf_text.SentencepieceTokenizer(model=proto, out_type=tf.int32)
        return lambda sentence: tokenizer.tokenize(sentence)
    processor = sentencepiece.SentencePieceProcessor(model_proto=proto)

    def encode(sentence):
        return tf.constant(processor.encode(sentence.numpy()), tf.int32)

    return lambda sentence: tf.reshape(tf.py_function(encode, [sentence], tf.int32), [-1])


@exercise(
    hints=[
        "Tokenise each sentence once. The English ids are used twice.",
        "`tf.concat([ids, [END]], axis=0)` adds a marker at the end.",
    ],
)
def make_example(tokenize, french, english):
    """Turn one pair into what `fit` needs: the model's inputs, and the target. It runs in a graph.

    The source and the target end with END. The decoder's input begins with START, and has no END.

    tokenize         a function from a string tensor to ids [length], with no markers
    french, english  string tensors
    returns          (source, decoder_input), target
    """
    french_ids = tokenize(french)
    english_ids = tokenize(english)
    source = tf.concat([french_ids, [END]], axis=0)
    decoder_input = tf.concat([[START], english_ids], axis=0)
    target = tf.concat([english_ids, [END]], axis=0)
    return (source, decoder_input), target


def read_numbers(sentence):
    """A tokeniser for sentences such as "7 12 9"."""
    return tf.strings.to_number(tf.strings.split([sentence]).values, "int32")


@make_example.probe
def _(answer, rng):
    french, english = (" ".join(map(str, rng.integers(4, 99, length))) for length in (5, 3))
    inputs, target = answer(read_numbers, tf.constant(french), tf.constant(english))
    source, decoder_input = inputs
    return {
        "the source": source,
        "the decoder's input": decoder_input,
        "the target": target,
        "the two inputs are in a tuple, not a list": isinstance(inputs, tuple),
        IN_A_GRAPH: runs_in_a_graph(lambda *pair: answer(read_numbers, *pair), TEXT, TEXT),
    }


@make_example.mistake("`fit` would read three parts as inputs, target and weights. Which are one?")
def three_parts(tokenize, french, english):
    inputs, target = make_example(tokenize, french, english)
    return *inputs, target


@make_example.mistake("The decoder reads the token that it must predict. What should come first?")
def not_shifted(tokenize, french, english):
    (source, _), target = make_example(tokenize, french, english)
    return (source, target), target


@make_example.mistake("The model would never learn to stop. What is the target's last token?")
def target_never_ends(tokenize, french, english):
    (source, decoder_input), target = make_example(tokenize, french, english)
    return (source, decoder_input), target[:-1]


@make_example.mistake("The decoder's input is longer than the target. Does it ever read END?")
def decoder_reads_the_end(tokenize, french, english):
    (source, _), target = make_example(tokenize, french, english)
    return (source, tf.concat([[START], target], axis=0)), target


@make_example.mistake("`tf.data` turns a list into one tensor. Which brackets keep two apart?")
def inputs_in_a_list(tokenize, french, english):
    inputs, target = make_example(tokenize, french, english)
    return list(inputs), target


@make_example.alternative
def by_slicing(tokenize, french, english):
    source = tf.pad(tokenize(french), [[0, 1]], constant_values=END)
    whole = ops.concatenate([ops.array([START]), tokenize(english), ops.array([END])])
    return (source, whole[:-1]), whole[1:]


@exercise(
    points=2,
    hints=[
        "Follow the diagram. Each method returns a new dataset, so write `dataset = dataset....`.",
        "The length function gets an example's two parts: `lambda inputs, target: ...`. "
        "`inputs[0]` is the source, and `tf.shape` gives its length.",
        "There is one more bucket than there are boundaries, so the list of batch sizes is "
        "`[batch_size] * (len(boundaries) + 1)`.",
    ],
)
def bucketed_dataset(french, english, to_example, boundaries, batch_size):
    """One pass over all the pairs, in padded batches of similar source length.

    Each pair is tokenised only in the first pass. Every pass shuffles all the pairs again, and so
    makes other batches. The next batches are prepared while the model trains.

    french, english  lists of strings
    to_example       a function from two string tensors to ((source, decoder_input), target)
    boundaries       a list of source lengths, at each of which a new bucket begins
    batch_size       the number of pairs in a full batch, in every bucket
    returns          a `tf.data.Dataset` of ((source, decoder_input), target), each [batch, time]
    """

    def source_length(inputs, target):
        return tf.shape(inputs[0])[0]

    batch_sizes = [batch_size] * (len(boundaries) + 1)
    dataset = tf.data.Dataset.from_tensor_slices((french, english))
    dataset = dataset.map(to_example)
    dataset = dataset.cache()
    dataset = dataset.shuffle(len(french))
    dataset = dataset.bucket_by_sequence_length(source_length, boundaries, batch_sizes)
    return dataset.prefetch(tf.data.AUTOTUNE)


@bucketed_dataset.probe
def _(answer, rng):
    return until_false(rules_of_the_dataset(answer, rng))


def stages_of(dataset):
    return [dataset, *(stage for earlier in dataset._inputs() for stage in stages_of(earlier))]


def rules_of_the_dataset(answer, rng):
    """Pair number n consists of the id n + 1, repeated. Its two sides differ in length."""
    count, batch_size, boundaries, tokenised = 90, int(rng.integers(6, 9)), [4, 7], []
    lengths = rng.integers(1, 10, (2, count))
    french, english = ([f"{n + 1} " * size for n, size in enumerate(side)] for side in lengths)

    def tokenize(*pair):
        tokenised.append(pair)
        return [np.array(sentence.split(), "int32") for sentence in pair]

    @tf.autograph.experimental.do_not_convert
    def to_example(french, english):
        both = tf.numpy_function(tokenize, [french, english], ["int32", "int32"])
        source, target = (tf.ensure_shape(ids, [None]) for ids in both)
        return (source, target), target

    dataset = answer(french, english, to_example, boundaries, batch_size)
    yield "the result is a `tf.data.Dataset`", isinstance(dataset, tf.data.Dataset)
    ranks = tf.nest.map_structure(lambda spec: spec.shape.rank, dataset.element_spec)
    yield "it holds ((source, decoder_input), target), each [batch, time]", ranks == ((2, 2), 2)

    def one_pass():
        batches = zip(range(2 * count), dataset.as_numpy_iterator(), strict=False)
        return [source for _, ((source, _), _) in batches]

    sources = one_pass()
    order = np.concatenate([source[:, 0] - 1 for source in sources])
    yield "one pass holds each pair exactly once", sorted(order) == list(range(count))
    is_in_order = set(tokenised) == {
        (source.encode(), target.encode()) for source, target in zip(french, english, strict=True)
    }
    yield "`to_example` gets each French sentence, and then its English one", is_in_order
    sizes = [len(source) for source in sources]
    yield "a full batch has `batch_size` pairs", max(sizes) == batch_size
    real = [np.count_nonzero(source, axis=1) for source in sources]
    buckets = [set(np.digitize(each, boundaries)) for each in real]
    yield "the sources of a batch are from one bucket", all(len(each) == 1 for each in buckets)
    widths = [source.shape[1] for source in sources]
    yield "a batch is padded to its longest source", widths == [max(each) for each in real]
    yield "all the pairs are shuffled", order[: count // 3].max() > 2 * count // 3
    first, second = ({frozenset(each[:, 0]) for each in found} for found in (sources, one_pass()))
    yield "the second pass makes other batches", first != second
    yield "each pair is tokenised only once", len(tokenised) == count
    prefetched = [s.element_spec for s in stages_of(dataset) if "Prefetch" in type(s).__name__]
    yield "whole batches are prefetched", dataset.element_spec in prefetched
    large = answer(["1"] * 30_000, ["1"] * 30_000, to_example, boundaries, batch_size)
    buffers = [int(s._buffer_size) for s in stages_of(large) if "Shuffle" in type(s).__name__]
    is_large = any(not 0 < size < 30_000 for size in buffers)  # a negative size means all
    yield "with 30,000 pairs too, the buffer of `shuffle` holds them all", is_large


def pipeline(steps, french, english, to_example, boundaries, batch_size):
    """The named steps, in that order."""

    def bucket(dataset, side=0, **options):
        length = tf.autograph.experimental.do_not_convert(lambda x, y: tf.shape(x[side])[0])
        sizes = [batch_size] * (len(boundaries) + 1)
        return dataset.bucket_by_sequence_length(length, boundaries, sizes, **options)

    known = {
        "cache": lambda dataset: dataset.cache(),
        "shuffle": lambda dataset: dataset.shuffle(len(french)),
        "shuffle_a_few": lambda dataset: dataset.shuffle(batch_size),
        "bucket": bucket,
        "bucket_by_target": lambda dataset: bucket(dataset, side=1),
        "repeat": lambda dataset: dataset.repeat(),
        "prefetch": lambda dataset: dataset.prefetch(2),
    }
    dataset = tf.data.Dataset.from_tensor_slices((french, english)).map(to_example)
    for step in steps.split():
        dataset = known[step](dataset)
    return dataset


@bucketed_dataset.mistake(
    "Pairs are repeated or lost. Do you call `repeat`, or drop each bucket's last, smaller batch?"
)
def never_ends(*arguments):
    return pipeline("cache shuffle bucket repeat prefetch", *arguments)


@bucketed_dataset.mistake("The model would translate the wrong way. Which language is the source?")
def sides_swapped(french, english, *others):
    return bucketed_dataset(english, french, *others)


@bucketed_dataset.mistake(
    "Short and long sources share a batch. Do you bucket, and by the length of which tensor?"
)
def buckets_by_target(*arguments):
    return pipeline("cache shuffle bucket_by_target prefetch", *arguments)


@bucketed_dataset.mistake(
    "The first batches come from the start of the corpus. How many pairs does `shuffle` draw from?"
)
def small_buffer(*arguments):
    return pipeline("cache shuffle_a_few bucket prefetch", *arguments)


@bucketed_dataset.mistake(
    "Every pass has the same batches. Does `shuffle` come after `cache`, and before the buckets?"
)
def caches_the_order(*arguments):
    return pipeline("shuffle cache bucket prefetch", *arguments)


@bucketed_dataset.mistake("Every pass tokenises again. Which step keeps the results of `map`?")
def no_cache(*arguments):
    return pipeline("shuffle bucket prefetch", *arguments)


@bucketed_dataset.mistake("The model must wait for each batch. Is `prefetch` your last step?")
def prefetches_pairs(*arguments):
    return pipeline("cache shuffle prefetch bucket", *arguments)


@bucketed_dataset.alternative
def grouped_by_window(french, english, to_example, boundaries, batch_size):
    pairs = tf.data.Dataset.from_tensor_slices(list(zip(french, english, strict=True)))
    examples = pairs.map(lambda pair: to_example(pair[0], pair[1]), tf.data.AUTOTUNE).cache()
    batches = examples.shuffle(100_000).group_by_window(
        lambda x, y: tf.math.count_nonzero(tf.size(x[0]) >= tf.constant(boundaries)),
        lambda _, window: window.padded_batch(batch_size),
        batch_size,
    )
    return batches.prefetch(1)


@exercise(
    points=4,
    hints=[
        "`__init__` makes one embedding, one `SinePositionEncoding`, two lists of blocks, two "
        "`LayerNormalization` layers and a `Dense`. The embedding's initializer is "
        "`keras.initializers.RandomNormal(stddev=d_model**-0.5)`.",
        "Both halves begin in the same way, so write a method `embed(ids)`. The position layer "
        "returns only the encodings, so you must add them: `x + self.positions(x)`.",
        "Every encoder block gets `padding_mask=source != PAD`. Every decoder block gets the "
        "memory, and the same mask as `encoder_padding_mask`.",
        "Keep the six arguments in a dictionary, by name. `get_config` returns "
        "`super().get_config() | self.settings`.",
    ],
)
class HubTranslator(keras.Model):
    """Lesson 10's pre-norm Transformer, from KerasHub's blocks, with `depth` on each side.

    One embedding table serves both languages. It starts with a standard deviation of 1 / √d_model.
    Embeddings are multiplied by √d_model, and then sinusoids are added. Each half has a layer norm
    after its last block, and a `Dense` layer gives the logits. Only the blocks have dropout.
    The source's padding must change nothing, and the model must run in a graph.
    """

    def __init__(
        self, vocab_size, d_model=64, d_ff=128, num_heads=4, depth=2, dropout=0.0, **kwargs
    ):
        super().__init__(**kwargs)  # loading a saved model passes its name here
        ### BEGIN SOLUTION
        self.settings = {
            "vocab_size": vocab_size,
            "d_model": d_model,
            "d_ff": d_ff,
            "num_heads": num_heads,
            "depth": depth,
            "dropout": dropout,
        }
        self.scale = d_model**0.5
        initializer = keras.initializers.RandomNormal(stddev=1 / self.scale)
        self.embedding = layers.Embedding(vocab_size, d_model, initializer)
        self.positions = keras_hub.layers.SinePositionEncoding()
        self.encoder_blocks = [
            keras_hub.layers.TransformerEncoder(d_ff, num_heads, dropout, normalize_first=True)
            for _ in range(depth)
        ]
        self.decoder_blocks = [
            keras_hub.layers.TransformerDecoder(d_ff, num_heads, dropout, normalize_first=True)
            for _ in range(depth)
        ]
        self.encoder_norm = layers.LayerNormalization()
        self.decoder_norm = layers.LayerNormalization()
        self.to_logits = layers.Dense(vocab_size)

    def embed(self, ids):
        x = self.embedding(ids) * self.scale  # [batch, time, d_model]
        return x + self.positions(x)
        ### END SOLUTION

    def encode(self, source):
        """From ids [batch, source] to the memory [batch, source, d_model]."""
        ### BEGIN SOLUTION
        x = self.embed(source)
        for block in self.encoder_blocks:
            x = block(x, padding_mask=source != PAD)
        return self.encoder_norm(x)
        ### END SOLUTION

    def decode(self, decoder_input, memory, source):
        """From ids [batch, target] to logits [batch, target, vocab_size].

        `memory` may arrive with no mask attached. `source` holds the ids that it was made from.
        """
        ### BEGIN SOLUTION
        y = self.embed(decoder_input)
        for block in self.decoder_blocks:
            y = block(y, memory, encoder_padding_mask=source != PAD)
        return self.to_logits(self.decoder_norm(y))
        ### END SOLUTION

    def call(self, inputs, training=False):
        """From (source, decoder_input) to logits.

        Do not pass `training` on. Keras gives it to every layer that runs during this call.
        """
        ### BEGIN SOLUTION
        source, decoder_input = inputs
        return self.decode(decoder_input, self.encode(source), source)
        ### END SOLUTION

    def get_config(self):
        """`super().get_config()`, with the six arguments of `__init__` added under their names."""
        ### BEGIN SOLUTION
        return super().get_config() | self.settings
        ### END SOLUTION


@HubTranslator.probe
def _(answer, rng):
    return until_false(rules_of_the_model(answer, rng))


def rules_of_the_model(answer, rng):
    d_model, d_ff, num_heads, depth, dropout = 12, 10, 3, 2, 0.25
    arguments = [VOCABULARY, d_model, d_ff, num_heads, depth, dropout]
    model = answer(*arguments)
    kinds = keras_hub.layers.TransformerEncoder, keras_hub.layers.TransformerDecoder
    halves = [[each for each in layers_of(model) if isinstance(each, kind)] for kind in kinds]
    blocks = [*halves[0], *halves[1]]
    yield "each half has `depth` different KerasHub blocks", [*map(len, halves)] == [depth] * 2
    settings = {(block.intermediate_dim, block.num_heads, block.dropout) for block in blocks}
    yield "the blocks get `d_ff`, `num_heads`, `dropout`", settings == {(d_ff, num_heads, dropout)}
    yield "the blocks are pre-norm", all(block.normalize_first for block in blocks)

    make_weights(model)
    names = ["vocab_size", "d_model", "d_ff", "num_heads", "depth", "dropout"]
    yield "`get_config` gives the six arguments", [*map(model.get_config().get, names)] == arguments
    tables = embeddings_of(model)
    yield "one embedding table serves both languages", len(tables) == 1
    yield "the table starts at 1 / √d_model", 0.7 < tables[0].std() * d_model**0.5 < 1.4

    words = rng.permutation(np.arange(4, VOCABULARY, dtype="int32"))
    source = tf.constant([[*words[:2], END]], "int32")
    padded = tf.pad(source, [[0, 0], [0, 2]])
    decoder_input = tf.constant([[START, words[2]]], "int32")
    memory = np.asarray(model.encode(padded))
    yield "the memory is [batch, source, d_model]", shape(memory) == (1, 5, d_model)
    yield (
        "padding does not change the real tokens' memory",
        same(model.encode(source), memory[:, :3]),
    )
    with_padding = model.decode(decoder_input, tf.constant(memory), padded)
    without = model.decode(decoder_input, tf.constant(memory[:, :3]), source)
    yield "`decode` does not read the memory's padding", same(with_padding, without)

    # With all their weights at zero, pre-norm blocks change nothing. What is left can be compared.
    kept = model.get_weights()
    for weight in (weight for block in blocks for weight in block.weights):
        weight.assign(np.zeros(weight.shape, "float32"))
    yield from rules_around_the_blocks(model, tables[0], words[0])
    model.set_weights(kept)
    outside = set(layers_of(model)).difference(*map(layers_of, blocks))
    norms = [each for each in outside if isinstance(each, layers.LayerNormalization)]
    yield "each half has its own last layer norm", len(norms) == 2

    yield from translator_properties(model)
    shallow = answer(VOCABULARY, d_model, d_ff, num_heads, 1, 0.0)  # which is traced sooner
    make_weights(shallow)
    yield IN_A_GRAPH, runs_in_a_graph(lambda *inputs: shallow(inputs), IDS, IDS)


def rules_around_the_blocks(model, table, word):
    def close(first, second):
        return np.allclose(first, second, atol=0.02)  # layer norms differ in their epsilon

    def normalised(x):
        return (x - x.mean(axis=-1, keepdims=True)) / x.std(axis=-1, keepdims=True)

    ids, d_model = tf.fill([1, 4], word), table.shape[1]
    sinusoids = np.asarray(keras_hub.layers.SinePositionEncoding()(tf.zeros((1, 4, d_model))))[0]
    expected = normalised(table[word] * d_model**0.5 + sinusoids)  # [4, d_model]
    memory = np.asarray(model.encode(ids))[0]
    yield "the encoder knows each token's position", not same(memory[0], memory[3])
    yield "the encoder ends with a layer norm", close(memory, normalised(memory))
    yield "the encoder reads embeddings × √d_model + sinusoids", close(memory, expected)
    logits = model.decode(ids, tf.constant(memory[None]), ids)
    yield "the output's shape is [batch, target, vocab_size]", shape(logits) == (1, 4, VOCABULARY)
    yield "the output is logits, not probabilities", np.min(logits) < 0
    kernels = [each.numpy() for each in model.weights if each.shape == (d_model, VOCABULARY)]
    yield "one `Dense` layer gives the logits", len(kernels) == 1
    is_same = close(logits[0], expected @ kernels[0])  # its bias is still zero
    yield "the decoder embeds like the encoder, and has a layer norm before the logits", is_same


Solution = HubTranslator.reference


@HubTranslator.mistake("A list such as `[block] * depth` holds one block. How many do you make?")
class OneBlockTwice(Solution):
    def __init__(self, vocab_size, d_model, d_ff, num_heads, depth, dropout):
        super().__init__(vocab_size, d_model, d_ff, num_heads, 1, dropout)


@HubTranslator.mistake("KerasHub's blocks are post-norm by default. Which argument changes that?")
class PostNorm(Solution):
    def __init__(self, *settings):
        super().__init__(*settings)
        for block in self.decoder_blocks:
            block.normalize_first = False


@HubTranslator.mistake(
    "Loading would make a model with other settings. Do you keep all six, and return each one?"
)
class ForgetsASetting(Solution):
    def get_config(self):
        return super().get_config() | {"num_heads": 4}


@HubTranslator.mistake("Keras's default embeddings are much smaller. Do you give an initializer?")
class DefaultEmbeddings(Solution):
    def __init__(self, vocab_size, d_model, *settings):
        super().__init__(vocab_size, d_model, *settings)
        self.embedding = layers.Embedding(vocab_size, d_model)


@HubTranslator.mistake(
    "The encoder attends to padding, so its mask is lost or inverted. An attached mask does not "
    "survive `*` or `+`. Does every block get a `padding_mask` that is True at real tokens?"
)
class LosesTheMask(Solution):
    def encode(self, source):
        self.embedding.mask_zero = True
        x = self.embed(source)
        for block in self.encoder_blocks:
            x = block(x)
        return self.encoder_norm(x)


@HubTranslator.mistake(
    "Cross-attention reads the source's padding: the memory's mask is lost. Does every decoder "
    "block get an `encoder_padding_mask`, made from `source`?"
)
class MemoryHasNoMask(Solution):
    def decode(self, decoder_input, memory, source):
        return super().decode(decoder_input, memory, ops.ones_like(source))


@HubTranslator.mistake("The model sees no word order. Do you add the position layer's result?")
class NoPositions(Solution):
    def embed(self, ids):
        return self.embedding(ids) * self.scale


@HubTranslator.mistake("A pre-norm block does not normalise its output. What follows the last one?")
class NoLastNorm(Solution):
    def __init__(self, *settings):
        super().__init__(*settings)
        self.encoder_norm = layers.Identity()


@HubTranslator.mistake(
    "Do you multiply only the embeddings by √d_model? `SinePositionEncoding` returns the "
    "sinusoids alone: do you add them to its input?"
)
class NotScaled(Solution):
    def embed(self, ids):
        return self.embedding(ids) + self.positions(self.embedding(ids))


@HubTranslator.alternative
class WithAttentionMasks(keras.Model):
    def __init__(self, vocab_size, d_model, d_ff, num_heads, depth, dropout):
        super().__init__()
        limit = (3 / d_model) ** 0.5
        self.table = layers.Embedding(
            vocab_size, d_model, keras.initializers.RandomUniform(-limit, limit)
        )
        self.sinusoids = keras_hub.layers.SinePositionEncoding()
        options = {"intermediate_dim": d_ff, "num_heads": num_heads, "dropout": dropout}
        options["normalize_first"] = True
        self.encoders = [keras_hub.layers.TransformerEncoder(**options) for _ in range(depth)]
        self.decoders = [keras_hub.layers.TransformerDecoder(**options) for _ in range(depth)]
        self.norms = [layers.LayerNormalization(epsilon=1e-6) for _ in range(2)]
        self.head = layers.Dense(vocab_size, use_bias=False)
        self.sizes = {"vocab_size": vocab_size, "d_model": d_model, "depth": depth}

    def get_config(self):
        block = self.encoders[0]
        others = {"d_ff": block.intermediate_dim, "num_heads": block.num_heads}
        return {**self.sizes, **others, "dropout": block.dropout}

    def vectors(self, ids):
        x = self.table(ids)
        return self.table.output_dim**0.5 * x + self.sinusoids(x)

    def encode(self, source):
        x = self.vectors(source)
        for block in self.encoders:
            x = block(x, attention_mask=source[:, None, :] > 0)
        return self.norms[0](x)

    def decode(self, decoder_input, memory, source):
        y = self.vectors(decoder_input)
        for block in self.decoders:
            y = block(y, memory, decoder_input > 0, encoder_padding_mask=source > 0)
        return self.head(self.norms[1](y))

    def call(self, inputs, training=False):
        return self.decode(inputs[1], self.encode(inputs[0]), inputs[0])


@exercise(
    points=2,
    hints=[
        "Make three objects: the schedule, the optimiser that takes it as its learning rate, and "
        "the loss. Then call `model.compile`.",
        "`CosineDecay` starts at `initial_learning_rate`, which is 0.0 here. Its `decay_steps` "
        "are counted after the warm-up.",
        "The loss needs two arguments: `from_logits` and `ignore_class`.",
    ],
)
def compile_translator(model, steps, peak_rate):
    """Compile a model that returns logits. Pass `jit_compile=False`. Return nothing.

    The loss is the mean cross-entropy of the real target tokens in a batch. The optimiser is Adam,
    with beta_2 = 0.98. Its rate rises from 0 to `peak_rate` in the first `steps // 10` steps.
    Then it falls along a cosine, and reaches 0 at step number `steps`.
    """
    warmup = steps // 10
    schedule = keras.optimizers.schedules.CosineDecay(
        initial_learning_rate=0.0,
        warmup_target=peak_rate,
        warmup_steps=warmup,
        decay_steps=steps - warmup,
    )
    optimizer = keras.optimizers.Adam(schedule, beta_2=0.98)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True, ignore_class=PAD)
    model.compile(optimizer=optimizer, loss=loss, jit_compile=False)


class Bigrams(keras.Model):
    """The logits are a row of a table. It notes how it was compiled, and runs without a graph."""

    def __init__(self, table):
        super().__init__()
        self.table = self.add_weight(table.shape, keras.initializers.Constant(table))
        self.built = True

    def compile(self, *args, **kwargs):
        self.asked_for_xla = kwargs.get("jit_compile", "auto") is not False
        super().compile(*args, **kwargs | {"jit_compile": False, "run_eagerly": True})

    def call(self, inputs):
        return ops.matmul(ops.one_hot(inputs[1], self.table.shape[0]), self.table)


@compile_translator.probe
def _(answer, rng):
    model, steps = Bigrams(rng.normal(size=(9, 9))), 10 * int(rng.integers(8, 20))
    answer(model, steps, float(rng.uniform(0.01, 0.02)))
    if not model.compiled:
        return {"the model is compiled": False}

    def rate_at(step):
        model.optimizer.iterations.assign(step)
        return float(model.optimizer.learning_rate)

    def loss_of(lengths):
        """At step 0 the rate is 0, so the weights stay as they are."""
        model.optimizer.iterations.assign(0)
        real = np.arange(max(lengths)) < np.array(lengths)[:, None]
        decoder_input, target = (rng.integers(1, 9, (2, *real.shape)) * real).astype("int32")
        batch = tf.data.Dataset.from_tensors(((target, decoder_input), target))
        return model.fit(batch, shuffle=False, verbose=0).history["loss"][0]

    return {
        "the optimiser is Adam": isinstance(model.optimizer, keras.optimizers.Adam),
        "beta_2": getattr(model.optimizer, "beta_2", None),
        "the rate after 0%, 5% and 10% of the steps": [rate_at(steps * n // 20) for n in range(3)],
        "the rate after 50% and 100% of the steps": [rate_at(steps // 2), rate_at(steps)],
        "the loss in `fit` of a batch with no padding": loss_of([3, 3]),
        "the loss in `fit` of a longer batch with padding": loss_of([7, 2, 4]),
        "`jit_compile=False` is passed": not model.asked_for_xla,
    }


def compile_with(model, steps, peak_rate, loss=None, jit_compile=False, **changes):
    rates = {"initial_learning_rate": 0.0, "warmup_target": peak_rate}
    rates |= {"warmup_steps": steps // 10, "decay_steps": steps - steps // 10}
    schedule = keras.optimizers.schedules.CosineDecay(**rates | changes)
    loss = loss or CrossEntropy(from_logits=True, ignore_class=PAD)
    model.compile(keras.optimizers.Adam(schedule, beta_2=0.98), loss, jit_compile=jit_compile)


CrossEntropy = keras.losses.SparseCategoricalCrossentropy


def zero_on_padding(target, logits):
    losses = ops.sparse_categorical_crossentropy(target, logits, from_logits=True)
    return losses * ops.cast(target != PAD, "float32")  # [batch, target]


@compile_translator.mistake("Your rate starts at its peak. At which rate does a warm-up begin?")
def starts_at_the_peak(model, steps, peak_rate):
    compile_with(model, steps, peak_rate, initial_learning_rate=peak_rate)


@compile_translator.mistake("The schedule takes its type from the first rate. Is that 0, or 0.0?")
def starts_at_an_integer(model, steps, peak_rate):
    compile_with(model, steps, peak_rate, initial_learning_rate=0)


@compile_translator.mistake("Your rate falls too slowly. Do `decay_steps` include the warm-up?")
def decays_too_long(model, steps, peak_rate):
    compile_with(model, steps, peak_rate, decay_steps=steps)


@compile_translator.mistake("Keras's loss expects probabilities by default. What does it get?")
def expects_probabilities(model, steps, peak_rate):
    compile_with(model, steps, peak_rate, CrossEntropy(ignore_class=PAD))


@compile_translator.mistake(
    "Padding counts in your loss. The logits have no mask attached: how else can the loss know?"
)
def counts_padding(model, steps, peak_rate):
    compile_with(model, steps, peak_rate, CrossEntropy(from_logits=True))


@compile_translator.mistake(
    "Padding adds nothing to your sum, but Keras then divides by all the positions. So a batch "
    "with more padding gets a smaller loss. By what should the sum be divided?"
)
def divides_by_all_positions(model, steps, peak_rate):
    compile_with(model, steps, peak_rate, zero_on_padding)


@compile_translator.mistake(
    "On a GPU, Keras's default turns on XLA, which compiles again for every new shape of batch. "
    "Which argument turns it off?"
)
def leaves_xla_on(model, steps, peak_rate):
    compile_with(model, steps, peak_rate, jit_compile="auto")


@compile_translator.alternative
def with_a_loss_of_its_own(model, steps, peak_rate):
    def loss(target, logits):
        return zero_on_padding(target, logits) / ops.mean(ops.cast(target != PAD, "float32"))

    compile_with(model, steps, peak_rate, loss)


@exercise(
    points=3,
    hints=[
        "The prompt is [batch, 1 + max_length]: a column of START, and then PAD. Start the sampler "
        "at `index=1`, and remove the first column from its result.",
        "In `next`, the tokens so far are `prompt[:, :index]`. Decode them, and keep the logits of "
        "the last position. Unpack `memory, source = cache`, and return `logits, None, cache`.",
        "`ops.any(written == END, axis=1, keepdims=True)` marks the finished rows. With "
        "`ops.where`, give them logits that are 0 for PAD, and -1e9 for every other token.",
    ],
)
def generate_ids(model, source, sampler, max_length):
    """Translate a batch with any of KerasHub's samplers. This does not run in a graph.

    Encode only once, and stop when every row has its END. A finished row may only continue with
    PAD, which must not lower its probability in a beam search.

    model    has `encode(source)` and `decode(decoder_input, memory, source)`, as in exercise 5
    source   ids [batch, source]
    returns  ids [batch, max_length], without START: the translation, END, and then PAD.
             A row that does not end within `max_length` tokens has no END
    """

    def next_logits(prompt, cache, index):
        memory, source = cache
        written = prompt[:, :index]
        logits = model.decode(written, memory, source)[:, -1]  # [rows, vocab_size]
        finished = ops.any(written == END, axis=1, keepdims=True)  # [rows, 1]
        only_padding = ops.where(ops.arange(logits.shape[-1]) == PAD, 0.0, -1e9)
        return ops.where(finished, only_padding, logits), None, cache

    prompt = ops.array([[START] + [PAD] * max_length] * len(source), "int32")
    cache = model.encode(source), source
    ids = sampler(next_logits, prompt, cache=cache, index=1, stop_token_ids=[END])
    return ids[:, 1:]


class ScriptedModel:
    """Its logits depend on the sentence, the position and the token there.

    Sentence 0 may end after one word, with a probability of 0.6, or else after three. After END
    every token is unlikely, so a beam search that goes on scoring prefers the longer translation.
    """

    def __init__(self, rng):
        self.encoded, self.decoded = 0, 0
        table = rng.normal(0, 1.5, (3, 12, 9, 9))  # [sentence, position, token, next token]
        table[0] = rng.normal(0, 0.01, table[0].shape)
        table[0, :, :, rng.integers(4, 9)] += 8
        for sentence, length in enumerate([3, 3, 2]):
            table[sentence, :length, :, END] = -20
            table[sentence, length:, :, END] = 20
        table[0, 1, :, END] = 8.4
        table[:, :, [PAD, END]] = rng.normal(0, 0.1, (3, 12, 2, 9))
        table[..., :END] = -20
        self.table = table.astype("float32")

    def encode(self, source):
        self.encoded += 1
        return ops.cast(source, "float32")[:, :, None]

    def decode(self, decoder_input, memory, source):
        self.decoded += 1
        tokens = np.asarray(decoder_input)
        if not len(tokens) == len(memory) == len(source):
            raise ValueError("`decode` got different numbers of rows in its three arguments.")
        if not np.array_equal(np.asarray(memory)[:, :, 0], source):
            raise ValueError("`decode` must get the `source` that the memory was made from.")
        sentences = np.asarray(memory, "int32")[:, :1, 0] - 4
        return tf.constant(self.table[sentences, np.arange(tokens.shape[1]), tokens])


class RecordingSampler(keras_hub.samplers.GreedySampler):
    def __init__(self):
        super().__init__()
        self.probabilities = []

    def get_next_token(self, probabilities):
        self.probabilities.append(probabilities)
        return super().get_next_token(probabilities)


@generate_ids.probe
def _(answer, rng):
    model, source = ScriptedModel(rng), tf.constant([[4, 7, 3], [5, 3, 0], [6, 8, 3]])
    greedy = RecordingSampler()
    seen = {"the greedy translations": answer(model, source, greedy, 6)}
    seen["the first token's probabilities, in the sampler"] = greedy.probabilities[:1]
    seen["the number of calls of `encode`"] = model.encoded
    seen["the number of calls of `decode`"] = model.decoded
    beam = keras_hub.samplers.BeamSampler(num_beams=2)
    return seen | {"the beam search's translations": answer(model, source, beam, 6)}


def generate_with(fault, model, source, sampler, max_length):
    def next_logits(prompt, cache, index):
        written = prompt[:, :index]
        memory = first_cache if fault == "closure" else cache
        if fault == "last column":
            logits = model.decode(prompt, *memory)[:, -1]
        else:
            logits = model.decode(written, *memory)[:, -1]
        if fault not in ("continues", "cleans afterwards"):
            finished = np.any(written == END, axis=1, keepdims=True)
            if fault == "sees only the last token":
                finished = np.asarray(written[:, -1:] == END)
            logits = np.where(finished, -1e9 * np.sign(np.arange(9, dtype="float32")), logits)
        return ops.softmax(logits) if fault == "softmax" else logits, None, cache

    prompt = tf.constant([[START] + [PAD] * max_length] * len(source))
    first_cache = model.encode(source), source
    stop = None if fault == "never stops" else [END]
    ids = sampler(next_logits, prompt, cache=first_cache, index=1, stop_token_ids=stop).numpy()
    if fault == "cleans afterwards":
        ids = np.where(np.cumsum(ids == END, axis=1) > (ids == END), PAD, ids)
    return ids[:, :-1] if fault == "keeps the start" else ids[:, 1:]


@generate_ids.mistake("The sampler applies the softmax itself. What should `next` return?")
def returns_probabilities(*arguments):
    return generate_with("softmax", *arguments)


@generate_ids.mistake("Your rows begin with START. Which column of the prompt is not translation?")
def keeps_the_start(*arguments):
    return generate_with("keeps the start", *arguments)


@generate_ids.mistake(
    "The prompt has its full length from the start, so its last column is padding. Which position "
    "predicts the token at `index`?"
)
def reads_the_last_column(*arguments):
    return generate_with("last column", *arguments)


@generate_ids.mistake(
    "Words follow END, because the sampler goes on until every row has finished. Which logits "
    "should a finished row get?"
)
def writes_after_the_end(*arguments):
    return generate_with("continues", *arguments)


@generate_ids.mistake(
    "Greedy search is right. But the beam goes on scoring a hypothesis after its END, so a short "
    "translation loses. Does `next` give PAD a probability of 1 there, after the softmax?"
)
def cleans_up_afterwards(*arguments):
    return generate_with("cleans afterwards", *arguments)


@generate_ids.mistake(
    "One PAD follows END, and then words again. Is a row finished only if its last token is END?"
)
def forgets_the_end(*arguments):
    return generate_with("sees only the last token", *arguments)


@generate_ids.mistake("You always take `max_length` steps. How does the sampler know when to stop?")
def takes_every_step(*arguments):
    return generate_with("never stops", *arguments)


@generate_ids.mistake(
    "A beam search has several rows for each sentence, and it copies only what is in `cache`. "
    "Does `next` take both the memory and the source from there?"
)
def memory_outside_the_cache(*arguments):
    return generate_with("closure", *arguments)


@generate_ids.alternative
def repeats_the_memory_itself(model, source, sampler, max_length):
    memory = model.encode(source)

    def next(prompt, cache, index):
        copies = len(prompt) // len(source)
        repeated = [ops.repeat(each, copies, axis=0) for each in (memory, source)]
        logits = model.decode(prompt, *repeated).numpy()[:, index - 1]
        ended = np.isin(prompt[:, index - 1], [END, PAD])
        logits[ended, PAD] = 1e4
        return logits, None, cache

    prompt = tf.pad(tf.fill([len(source), 1], START), [[0, 0], [0, max_length]])
    return sampler(next=next, prompt=prompt, index=1, stop_token_ids=[END]).numpy()[:, 1:]


@exercise(
    hints=[
        "`__init__` only keeps its arguments. Keras sets `self.model` before training begins.",
        '`logs["val_bleu"] = sacrebleu.corpus_bleu(translations, [references]).score`',
    ],
)
class BleuCallback(keras.callbacks.Callback):
    """After each epoch, translate `sources`, and put their BLEU into the logs as "val_bleu".

    translate            `translate(model, sentences)` returns a list of strings
    sources, references  lists of strings
    """

    def __init__(self, translate, sources, references):
        super().__init__()
        self.translate = translate
        self.sources = sources
        self.references = references

    def on_epoch_end(self, epoch, logs):
        """Add the score, as a number, to the dictionary `logs`."""
        translations = self.translate(self.model, self.sources)
        logs["val_bleu"] = sacrebleu.corpus_bleu(translations, [self.references]).score


@BleuCallback.probe
def _(answer, rng):
    sources, references = made_up_sentences(rng, 4), made_up_sentences(rng, 4)
    model = SimpleNamespace(lengths=None)

    def translate(model, sentences):
        """The first words of each reference."""
        words = [references[sources.index(sentence)].split() for sentence in sentences]
        return [" ".join(each[:n]) for each, n in zip(words, model.lengths, strict=True)]

    callback, seen = answer(translate, sources, references), {}
    callback.set_model(model)
    for epoch, model.lengths in enumerate([[2, 7, 4, 5], [8, 4, 7, 6]]):
        logs = {"loss": 2.0}
        callback.on_epoch_end(epoch, logs)
        if "val_bleu" not in logs:
            return {'`logs` has the key "val_bleu"': False}
        seen[f"the BLEU after epoch {epoch + 1}"] = logs["val_bleu"]
    return {'`logs` has the key "val_bleu"': True, **seen}


class Scoring(BleuCallback.reference):
    def on_epoch_end(self, epoch, logs):
        logs["val_bleu"] = self.score(self.translate(self.model, self.sources), self.references)


@BleuCallback.mistake(
    "The other callbacks read the dictionary that you were given. Do you write into that one, "
    "and under that key?"
)
class MakesNewLogs(BleuCallback.reference):
    def on_epoch_end(self, epoch, logs):
        super().on_epoch_end(epoch, dict(logs))


@BleuCallback.mistake("`corpus_bleu` returns an object. Which of its attributes is the number?")
class KeepsTheObject(Scoring):
    def score(self, translations, references):
        return sacrebleu.corpus_bleu(translations, [references])


@BleuCallback.mistake("Which come first in `corpus_bleu`: the translations, or the references?")
class Swapped(Scoring):
    def score(self, translations, references):
        return sacrebleu.corpus_bleu(references, [translations]).score


@BleuCallback.mistake(
    "You score only one sentence. sacreBLEU wants a list of whole sets of references, and you have "
    "one set. Where do the brackets go?"
)
class OneListForEachSentence(Scoring):
    def score(self, translations, references):
        return sacrebleu.corpus_bleu(translations[:1], [[each] for each in references]).score


@BleuCallback.mistake("BLEU is not a mean over sentences (lesson 6). Which function scores all?")
class MeanOfSentences(Scoring):
    def score(self, translations, references):
        pairs = zip(translations, references, strict=True)
        return np.mean([sacrebleu.sentence_bleu(ours, [theirs]).score for ours, theirs in pairs])


@BleuCallback.alternative
class WithAMetricObject(keras.callbacks.Callback):
    def __init__(self, translate, sources, references):
        self.metric = sacrebleu.BLEU(references=[references])
        self.run = lambda model: translate(model, sources)

    def on_epoch_end(self, epoch, logs=None):
        logs.update(val_bleu=self.metric.corpus_score(self.run(self.model), None).score)


@exercise(
    points=2,
    hints=[
        "Return a list of six: `bleu_callback`, and one of each class in the table above.",
        'Two of them must be told what to watch: `monitor="val_bleu"` and `mode="max"`.',
        "Three options are not the default: `save_best_only`, `append` and `delete_checkpoint`.",
    ],
)
def training_callbacks(bleu_callback, folder, patience):
    """The list of callbacks for `fit`. It begins with `bleu_callback`, which logs "val_bleu".

    Training stops after `patience` epochs with no better BLEU.
    A second `fit` continues after the last finished epoch, even if the first one reached its end.

    folder  a `Path`, in which these are written:
            best.keras    the model with the highest BLEU so far
            history.csv   a row for each epoch, including those of an earlier `fit`
            tensorboard/  TensorBoard's logs
            backup/       what is needed to continue
    """
    best_bleu = {"monitor": "val_bleu", "mode": "max"}
    return [
        bleu_callback,
        keras.callbacks.ModelCheckpoint(folder / "best.keras", save_best_only=True, **best_bleu),
        keras.callbacks.EarlyStopping(patience=patience, **best_bleu),
        keras.callbacks.CSVLogger(folder / "history.csv", append=True),
        keras.callbacks.TensorBoard(folder / "tensorboard"),
        keras.callbacks.BackupAndRestore(folder / "backup", delete_checkpoint=False),
    ]


class Counter(keras.Model):
    """Its one weight counts the steps. Saving the whole model only writes that number."""

    def __init__(self):
        super().__init__()
        self.count = self.add_weight((), "zeros")
        self.built = True
        self.compile("sgd", run_eagerly=True)

    def train_step(self, data):
        self.count.assign_add(1)
        return {"loss": ops.ones(())}

    def save(self, filepath, **_):
        Path(filepath).write_text(str(int(self.count.numpy())))


@training_callbacks.probe
def _(answer, rng):
    with scratch_folder() as folder:
        return until_false(rules_of_the_callbacks(answer, rng, folder))


def rules_of_the_callbacks(answer, rng, folder):
    """BLEU is highest after the second epoch, while the validation loss goes on falling."""
    patience = int(rng.integers(2, 4))
    last = 2 + patience

    def score(epoch, logs):
        logs.update(val_loss=9.0 - epoch, val_bleu=30.0 - epoch if epoch else 10.0)

    def fit():
        callbacks = answer(bleu_callback, folder, patience)
        batch = tf.data.Dataset.from_tensors(0.0)
        options = {"epochs": last + 1, "shuffle": False, "verbose": 0}
        return Counter().fit(batch, callbacks=callbacks, **options).epoch

    def text_of(name):
        return (folder / name).read_text() if (folder / name).is_file() else ""

    def rows():
        return list(csv.DictReader(text_of("history.csv").split()))

    bleu_callback = keras.callbacks.LambdaCallback(on_epoch_end=score)
    is_first = answer(bleu_callback, folder, patience)[0] is bleu_callback
    yield "`bleu_callback` is the first in the list", is_first
    yield "it stops `patience` epochs after the best BLEU", len(fit()) == last
    yield "best.keras is the whole model of the best epoch", text_of("best.keras") == "2"
    yield "history.csv has a row for each epoch", len(rows()) == last
    events = b"".join(each.read_bytes() for each in folder.glob("tensorboard/*/events*"))
    yield "TensorBoard's logs are in tensorboard/", b"epoch_bleu" in events
    yield "backup/ is still there after `fit` has ended", any(folder.glob("backup/*"))
    yield "a second `fit` continues after the last epoch", fit() == [last]
    yield "history.csv keeps the rows of the first `fit`", len(rows()) == last + 1


def callbacks_with(arguments, kind, **attributes):
    callbacks = training_callbacks(*arguments)
    for callback in callbacks:
        if type(callback).__name__ == kind:
            vars(callback).update(attributes)
    return callbacks


@training_callbacks.mistake(
    "Callbacks run in the order of the list. What do the others find in `logs` before yours ran?"
)
def bleu_comes_last(*arguments):
    return training_callbacks(*arguments)[::-1]


@training_callbacks.mistake(
    "By default, early stopping watches the validation loss. Do you give it `patience`, and tell "
    "it what to watch, and whether more is better?"
)
def stops_by_the_loss(*arguments):
    return callbacks_with(arguments, "EarlyStopping", monitor="val_loss", mode="min")


@training_callbacks.mistake(
    "By default, a checkpoint is replaced after every epoch. Do you keep only the best, by BLEU?"
)
def saves_every_epoch(*arguments):
    return callbacks_with(arguments, "ModelCheckpoint", save_best_only=False)


@training_callbacks.mistake(
    "By default, the backup is deleted when `fit` ends. Do you make one, and keep it?"
)
def deletes_the_backup(*arguments):
    return callbacks_with(arguments, "BackupAndRestore", delete_checkpoint=True)


@training_callbacks.mistake("A second `fit` starts the file again. Which option adds to it?")
def overwrites_the_history(*arguments):
    return callbacks_with(arguments, "CSVLogger", append=False)


@training_callbacks.alternative
def callbacks_in_another_order(bleu_callback, folder, patience):
    return (
        bleu_callback,
        keras.callbacks.BackupAndRestore(f"{folder}/backup", "epoch", True, False),
        keras.callbacks.TensorBoard(log_dir=f"{folder}/tensorboard", write_graph=False),
        keras.callbacks.EarlyStopping("val_bleu", 0, patience, 0, "max", None, True),
        keras.callbacks.CSVLogger(f"{folder}/history.csv", append=True),
        keras.callbacks.ModelCheckpoint(f"{folder}/best.keras", "val_bleu", 0, True, mode="max"),
    )


@exercise(
    hints=[
        "`custom_objects` is a dictionary from a class's name to the class. The name is "
        "`model_class.__name__`.",
        'The vocabulary is `(folder / "subwords.model").read_bytes()`. Give it to '
        "`SentencePieceProcessor` as `model_proto`.",
    ],
)
def load_translator(folder, model_class):
    """Load a translator, as a new program would. It is only for translating: do not compile it.

    folder       a `Path` that holds translator.keras and subwords.model
    model_class  the class of the saved model. It may have any name
    returns      the model, and a `sentencepiece.SentencePieceProcessor`
    """
    known = {model_class.__name__: model_class}
    model = keras.saving.load_model(folder / "translator.keras", known, compile=False)
    proto = (folder / "subwords.model").read_bytes()
    return model, sentencepiece.SentencePieceProcessor(model_proto=proto)


@load_translator.probe
def _(answer, rng):
    with scratch_folder() as folder:
        return until_false(rules_of_loading(answer, rng, folder))


def rules_of_loading(answer, rng, folder):
    class SavedTranslator(keras.Model):
        def __init__(self, vocab_size=1, **kwargs):
            super().__init__(**kwargs)
            self.table = self.add_weight((vocab_size,), "zeros")
            self.built = True

        def get_config(self):
            return super().get_config() | {"vocab_size": self.table.shape[0]}

    saved, proto = SavedTranslator(VOCABULARY), subwords_with(made_up_sentences(rng, 9), 30)
    saved.table.assign(rng.normal(size=VOCABULARY))
    saved.compile("sgd", "mse")
    saved.save(folder / "translator.keras")
    (folder / "subwords.model").write_bytes(proto)
    try:
        model, processor = answer(folder, SavedTranslator)
    except TypeError as error:
        if "SavedTranslator" not in str(error):
            raise
        model = processor = None
    yield "Keras finds the model's class", isinstance(model, SavedTranslator)
    yield "the model has the saved settings and weights", same(model.table, saved.table)
    yield "the model is not compiled", not model.compiled
    is_processor = isinstance(processor, sentencepiece.SentencePieceProcessor)
    yield "the second result is a `SentencePieceProcessor`", is_processor
    yield "it has the saved vocabulary", processor.serialized_model_proto() == proto


@load_translator.mistake(
    "The file holds the name of the class, but not its code. Do you pass the class in "
    "`custom_objects`, under its own name?"
)
def no_custom_objects(folder, model_class):
    return keras.saving.load_model(folder / "translator.keras"), None


@load_translator.mistake("You make a new model. Which function reads its settings and weights?")
def makes_a_new_model(folder, model_class):
    return model_class(), None


@load_translator.mistake("You also load the optimiser. Which argument leaves it out?")
def loads_the_optimiser(folder, model_class):
    known = {model_class.__name__: model_class}
    return keras.saving.load_model(folder / "translator.keras", known), None


@load_translator.mistake("You return the vocabulary's bytes. What turns them into a tokeniser?")
def returns_the_bytes(folder, model_class):
    return load_translator(folder, model_class)[0], (folder / "subwords.model").read_bytes()


@load_translator.alternative
def loads_in_a_scope(folder, model_class):
    with keras.saving.custom_object_scope({model_class.__name__: model_class}):
        model = keras.models.load_model(f"{folder}/translator.keras", compile=False)
    return model, sentencepiece.SentencePieceProcessor(model_file=f"{folder}/subwords.model")


@exercise(
    hints=[
        "Make the strategy. Call both functions inside `with strategy.scope():`, and `fit` after.",
        "To get a loss for each step, make each step an epoch: `epochs=steps, steps_per_epoch=1`. "
        '`fit` returns an object with the list in `.history["loss"]`.',
    ],
)
def mirrored_fit(devices, make_model, compile_model, dataset, steps):
    """Train a new model with `fit`, under a `MirroredStrategy` with `ReductionToOneDevice`.

    devices        a list of names, such as ["CPU:0", "CPU:1"]
    make_model     `make_model()` returns a new model
    compile_model  `compile_model(model)` compiles it
    dataset        at least `steps` whole batches. Pass `shuffle=False` and `verbose=0` with it
    returns        a list with the loss of each step
    """
    all_reduce = tf.distribute.ReductionToOneDevice()
    strategy = tf.distribute.MirroredStrategy(devices, cross_device_ops=all_reduce)
    with strategy.scope():
        model = make_model()
        compile_model(model)
    history = model.fit(dataset, epochs=steps, steps_per_epoch=1, shuffle=False, verbose=0)
    return history.history["loss"]


class Untrainable:
    """In place of a model. It notes the strategy of each call, and `fit` only counts steps."""

    def __init__(self):
        self.made_in, self.compiled_in, self.dataset = tf.distribute.get_strategy(), None, None

    def fit(self, *args, **kwargs):
        call = inspect.signature(keras.Model.fit).bind(self, *args, **kwargs)
        call.apply_defaults()
        self.dataset, per_epoch = call.arguments["x"], call.arguments["steps_per_epoch"] or 99
        self.steps = per_epoch * call.arguments["epochs"]
        losses = [1 / (per_epoch * (epoch + 1)) for epoch in range(call.arguments["epochs"])]
        self.history = SimpleNamespace(history={"loss": losses})
        return self.history


@mirrored_fit.probe
def _(answer, rng):
    with mock.patch.object(tf.get_logger(), "disabled", True):  # it announces every strategy
        return until_false(rules_of_mirroring(answer, rng))


def rules_of_mirroring(answer, rng):
    """If there is no `CPU:1`, TensorFlow puts that replica on `CPU:0`."""
    devices, steps, models = ["CPU:0", "CPU:1"], int(rng.integers(3, 7)), []
    dataset = tf.data.Dataset.from_tensors(tf.zeros((4, 3))).repeat()

    def make_model():
        models.append(Untrainable())
        return models[-1]

    def compile_model(model):
        model.compiled_in = tf.distribute.get_strategy()

    losses = answer(devices, make_model, compile_model, dataset, steps)
    yield "one model is made", len(models) == 1
    strategy = models[0].made_in
    is_mirrored = isinstance(strategy, tf.distribute.MirroredStrategy)
    yield "the model is made in the scope of a `MirroredStrategy`", is_mirrored
    used = [name.partition("device:")[2] for name in strategy.extended.worker_devices]
    yield "the strategy uses the given devices", used == devices
    is_chosen = isinstance(strategy.extended._cross_device_ops, tf.distribute.ReductionToOneDevice)
    yield "the strategy uses `ReductionToOneDevice`", is_chosen
    yield "the model is compiled in the same scope", models[0].compiled_in is strategy
    yield "`fit` gets the dataset", models[0].dataset is not None
    yield "`epochs` × `steps_per_epoch` equals `steps`", models[0].steps == steps
    expected = [1 / (step + 1) for step in range(steps)]
    yield "the result is a list with the loss of each step", np.array_equal(losses, expected)


@mirrored_fit.mistake("Your model has only one copy. Where must a mirrored model be made?")
def model_outside_the_scope(devices, make_model, *others):
    model = make_model()
    return mirrored_fit(devices, lambda: model, *others)


@mirrored_fit.mistake("With no list, the strategy takes all GPUs, or one CPU. Which should it use?")
def ignores_the_devices(devices, *others):
    return mirrored_fit(None, *others)


@mirrored_fit.mistake("The optimiser and the metrics have variables too. Where are they made?")
def compiles_outside_the_scope(devices, make_model, compile_model, *others):
    models = []
    losses = mirrored_fit(devices, make_model, models.append, *others)
    compile_model(models[0])
    return losses


@mirrored_fit.mistake(
    "`fit` returns an object whose history has one loss for each epoch. How long must an epoch be?"
)
def one_long_epoch(*arguments):
    return mirrored_fit(*arguments)[-1:]


@mirrored_fit.alternative
def fits_inside_the_scope(devices, make_model, compile_model, dataset, steps):
    with tf.distribute.MirroredStrategy(devices, tf.distribute.ReductionToOneDevice()).scope():
        compile_model(model := make_model())
        model.fit(x=dataset.repeat(), steps_per_epoch=1, epochs=steps, shuffle=False, verbose=0)
    return np.array(model.history.history["loss"])
