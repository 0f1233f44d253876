# %% [markdown]
# # Lesson 20: A translator with the standard tools
#
# You have written every part of a Transformer, and our toolkit made its batches, trained it and searched. At work it is
# the other way round: a library has the layers, and you write everything around them. In this lesson you go from raw text
# to a saved translator with only the standard tools. Nothing comes from this course except the corpus and the checks, so
# you can copy your answers into any project.
#
# **Goals.** By the end you can
#
# - tokenise, bucket and pad text in a `tf.data` pipeline;
# - build a Transformer from KerasHub's layers, and say where Keras 3 keeps a mask and where it loses one;
# - train with `compile` and `fit`, with a masked loss, a callback of your own, checkpoints, early stopping and TensorBoard;
# - translate with KerasHub's samplers, save and load the model, and run the same `fit` on several devices.
#
# **Before you start.** You need subwords (lesson 1), beam search (5), BLEU (6) and the Transformer (10), but none of the code that you
# wrote there. The exercises are many, but most are short. They take a little over two hours. The end of section 4 is a good place for a break.
#
# **Run time.** About 4 minutes on two cores. The first run downloads the corpus (1 MB).

# %% tags=["setup"]
import seq2seq  # before Keras and TensorFlow, which it starts quietly

import io
import time
from pathlib import Path

import keras
import keras_hub
import matplotlib.pyplot as plt
import numpy as np
import sacrebleu
import sentencepiece
import tensorflow as tf
from keras import layers, ops

from seq2seq.course import start

try:
    import tensorflow_text as tf_text
except ImportError:  # it has no version for Windows
    tf_text = None

PAD, UNKNOWN, START, END = 0, 1, 2, 3
DATA = "multi30k-fr-en"  # or another name from `seq2seq data list`, or your own file
lesson = start("20_standard_keras", DATA)

# %% [markdown]
# **KerasHub** is Keras's library of layers and models for text and images. Its old name is KerasNLP, so where a tutorial says
# `keras_nlp`, write `keras_hub`.
#
# Section 9 trains on several devices: your GPUs, if you have any. (We have run it only on a CPU.) Otherwise the next cell divides your processor
# into two **logical devices**. TensorFlow can do that only before it has computed anything, so run the cell now. If it fails with
# "Virtual devices cannot be modified", restart the kernel.

# %%
tf.get_logger().setLevel("ERROR")  # or TensorFlow prints a line whenever the devices add gradients
DEVICES = [f"GPU:{number}" for number in range(len(tf.config.list_physical_devices("GPU")))]
if not DEVICES:
    halves = [tf.config.LogicalDeviceConfiguration()] * 2
    tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], halves)
    DEVICES = ["CPU:0", "CPU:1"]
DEVICES

# %% [markdown]
# ## 1. Code that runs, and is wrong
#
# Many tutorials never pass a padding mask. They write `mask_zero=True` in the embedding, and trust Keras to do the rest. We make
# such an encoder, once as it is, and once with its embeddings scaled as in lesson 10. Each reads one sentence, without and with padding.
#
# **Predict:** does the padding change the outputs at the three real tokens? Can a multiplication make a difference to that?

# %%
keras.utils.set_random_seed(0)
masking_embedding = layers.Embedding(10, 16, "random_normal", mask_zero=True)
hub_encoder = keras_hub.layers.TransformerEncoder(intermediate_dim=32, num_heads=2)
short_ids, padded_ids = ops.array([[5, 8, END]]), ops.array([[5, 8, END, PAD, PAD, PAD]])


def effect_of_padding(encode):
    return np.abs(encode(short_ids) - encode(padded_ids)[:, :3]).max()


as_it_is = effect_of_padding(lambda ids: hub_encoder(masking_embedding(ids)))
scaled = effect_of_padding(lambda ids: hub_encoder(masking_embedding(ids) * 4))
print(f"Padding changes the output by {as_it_is:.3f}, and after scaling by {scaled:.3f}")
lesson.claim(as_it_is < 1e-4, "at first, padding changes nothing", needs_corpus=False)
lesson.claim(scaled > 0.1, "after scaling, it changes the output", needs_corpus=False)

# %% [markdown]
# The multiplication lost the mask, with no error and no warning. This model would train, but a sentence's translation would depend on
# the other sentences in its batch. Section 4 explains why. Almost every tool in this lesson has such a trap, and the checks look for them.
#
# ## 2. From text to ids
#
# **SentencePiece** is a library that learns subwords, as you did in lesson 1. One call does it: `sentencepiece.SentencePieceTrainer.train(...)`, with these options.
#
# | Option | Meaning | Default |
# |:--|:--|:--|
# | `sentence_iterator` | The text, as `iter(sentences)` | |
# | `model_writer` | A file to write the result to. `io.BytesIO()` makes a file in memory, and its `getvalue()` returns the bytes | |
# | `model_type` | `"bpe"` is lesson 1's method | `"unigram"` |
# | `vocab_size` | The number of subwords | 8000 |
# | `hard_vocab_limit` | If true, a text that is too short for that number is an error | `True` |
# | `character_coverage` | The share of the text whose characters are kept. Rarer characters become the unknown token | 0.9995 |
# | `pad_id`, `unk_id`, `bos_id`, `eos_id` | The ids of the four **markers**: padding, the unknown token, the start and the end | none, 0, 1, 2 |
# | `minloglevel` | Give 2, or it prints hundreds of lines | 0 |
#
# **Exercise 1** (easy, 5 minutes). Call SentencePiece's trainer. The first cell defines `PAD`, `UNKNOWN`, `START` and `END`. If you are stuck, run
# `lesson.hint(learn_subwords)` in a new cell.

# %%
from exercises import learn_subwords

# %% [markdown]
# `lesson.use` returns your function if it passes its check, and otherwise our solution. We learn one vocabulary for both languages. SentencePiece calls its
# bytes a **proto**. `SentencePieceProcessor(model_proto=...)` reads them, and has the methods `encode` and `decode`.

# %%
corpus = lesson.corpus()
train_french, train_english = map(list, zip(*corpus.train, strict=True))
subwords = lesson.use(learn_subwords)(train_french + train_english, 2000)
tokenizer = sentencepiece.SentencePieceProcessor(model_proto=subwords)
print(tokenizer.encode("Un chien court.", out_type=str), tokenizer.encode("Un chien court."))

# %% [markdown]
# ### Tokenising in the graph
#
# `tf.data` is TensorFlow's library for input pipelines. It calls your Python function only once, to record a **graph** of TensorFlow operations. Then it runs that
# graph on every sentence, without Python. During the recording, the sentence is a tensor with no value, so `tokenizer.encode` cannot read it. There are two solutions.
#
# - **tensorflow-text** has SentencePiece as a TensorFlow operation: `tf_text.SentencepieceTokenizer(proto).tokenize(sentence)`. It can run on several threads,
#   and can be exported as part of a model. But this package has no version for Windows.
# - **`tf.numpy_function(function, [sentence], "int32")`** is an operation that calls a Python function whenever the graph runs. That function gets the sentence as
#   `bytes`, and must return `np.array(ids, "int32")`. TensorFlow cannot know the shape of this array, so tell it with `ids = tf.ensure_shape(ids, [None])`.
#
# **Exercise 2** (medium, 10 minutes). Write both tokenisers. The check passes its own imitation of tensorflow-text, so it tests both even if you do not have the package.

# %%
from exercises import graph_tokenizer

# %% [markdown]
# `model.fit` is Keras's training loop, which you call in section 7. It takes each example as `(inputs, target)`. Our model has two inputs, so they go into a tuple of their own. For the ids `7 8 9` in French and `4 5` in English:
#
# ```
#    source            decoder_input       target
# ( [7, 8, 9, END],   [START, 4, 5] ),    [4, 5, END]
# ```
#
# **Exercise 3** (easy, 5 minutes). Make one example. Join tensors with `tf.concat`, because `+` would add their numbers.

# %%
from exercises import make_example

# %% [markdown]
# ## 3. A `tf.data` pipeline
#
# A **dataset** is a sequence that is computed only when you loop over it. You start with `tf.data.Dataset.from_tensor_slices((french, english))`. Each method then returns a new dataset.
#
# ![The steps of the pipeline, from the bottom, and what each one gives](pipeline.png)
#
# | Method | What it does |
# |:--|:--|
# | `map(function)` | Calls the function on the parts of each element |
# | `cache()` | Keeps the elements of the first pass. The steps before it never run again |
# | `shuffle(n)` | Keeps `n` elements in a buffer, and draws the next one from these at random |
# | `bucket_by_sequence_length(length_of, boundaries, batch_sizes)` | Puts each element into a bucket, by `length_of(inputs, target)`. A full bucket is padded with 0, and becomes a batch. `batch_sizes` has a number for each bucket |
# | `prefetch(tf.data.AUTOTUNE)` | Prepares the next elements in the background |
#
# For example, the boundaries `[4, 7]` make three buckets: lengths 1 to 3, 4 to 6, and 7 or more. With batches of two, the lengths 2, 9, 3, 8 give the batches (2, 3) and (9, 8).
# That needs 2 padding tokens. In their own order, (2, 9) and (3, 8), they would need 12.
#
# **Exercise 4** (medium, 15 minutes). Build the pipeline. The order of its steps matters. In a graph, read a length with `tf.shape(ids)[0]`.

# %%
from exercises import bucketed_dataset

# %% [markdown]
# We make your batches with buckets, and with one bucket for all lengths. We also compare the two tokenisers of exercise 2.
#
# **Predict:** what share of the source positions is padding, without buckets and with them?

# %%
tokenizer_fn, example_fn = lesson.use(graph_tokenizer), lesson.use(make_example)
dataset_fn = lesson.use(bucketed_dataset)
BOUNDARIES, BATCH_SIZE = [12, 15, 18, 21, 25, 30, 40], 48


def batches_of(pairs, boundaries=BOUNDARIES, tf_text=tf_text):
    tokenize = tokenizer_fn(subwords, tf_text)
    french, english = map(list, zip(*pairs, strict=True))
    return dataset_fn(
        french, english, lambda *pair: example_fn(tokenize, *pair), boundaries, BATCH_SIZE
    )


def source_ids(dataset):
    return np.concatenate([np.ravel(source) for (source, _), _ in dataset])


keras.utils.set_random_seed(0)
validation_batches = batches_of(corpus.validation)
bucketed = source_ids(validation_batches)
mixed = source_ids(batches_of(corpus.validation, boundaries=[1000], tf_text=None))
print(f"Padding: {np.mean(mixed == PAD):.0%} without buckets, {np.mean(bucketed == PAD):.0%} with")
print("tensorflow-text is", "not installed" if tf_text is None else "installed")
lesson.claim(np.mean(mixed == PAD) > 0.4, "without buckets, over 40% is padding")
lesson.claim(np.mean(bucketed == PAD) < 0.15, "with buckets, under 15% is")
lesson.claim(
    sorted(mixed[mixed != PAD]) == sorted(bucketed[bucketed != PAD]),
    "apart from padding, both pipelines give the same tokens",
    needs_corpus=False,
)

# %% [markdown]
# A padded position costs as much work as a real one, so the buckets save almost half of the encoder's work.
#
# ## 4. The model, and its masks
#
# Now back to section 1. With `mask_zero=True`, the embedding **attaches** the mask `ids != 0` to its result, as the attribute `_keras_mask`. A layer that supports masks
# reads this attribute, and attaches it to its own result. Let us follow it through some common steps: `Dense`, `Add`, a Transformer block, `x + x`, `x * 4` and `ops.repeat`.
#
# **Predict:** which of these results still have the mask?


# %%
def after_attention_read_it(x):
    layers.MultiHeadAttention(num_heads=2, key_dim=8)(x, x)
    return x


operations = {
    "layers.Dense(16)(x)": layers.Dense(16),
    "layers.Add()([x, x])": lambda x: layers.Add()([x, x]),
    "TransformerEncoder(...)(x)": hub_encoder,
    "x + x": lambda x: x + x,
    "x * 4": lambda x: x * 4,
    "ops.repeat(x, 2, axis=0)": lambda x: ops.repeat(x, 2, axis=0),
    "x itself, after attention read it": after_attention_read_it,
}
has_mask = []
for name, operation in operations.items():
    result = operation(masking_embedding(padded_ids))
    has_mask.append(getattr(result, "_keras_mask", None) is not None)
    print(f"{name:36}{'has the mask' if has_mask[-1] else 'LOST'}")
lesson.claim(has_mask == [True] * 3 + [False] * 4, "only three keep it", needs_corpus=False)

# %% [markdown]
# An operator or an `ops` function is not a layer. It makes a new tensor, with nothing attached. The last row is worse: in Keras 3.15, `MultiHeadAttention` removes the mask from the tensors that it
# is given. So if two such layers read the same memory, only the first one finds its mask. A layer that does not support masks loses them too, but at least Keras warns you of that.
#
# The safe rule is simple: **make the mask from the ids, and pass it as an argument.** Then you do not need `mask_zero`.
#
# ![The model, with the source's mask passed to every block](model.png)
#
# | Make it with | Call it with |
# |:--|:--|
# | `layers.Embedding(vocab_size, d_model, keras.initializers.RandomNormal(stddev=...))` | `layer(ids)` |
# | `keras_hub.layers.SinePositionEncoding()` | `layer(x)`. It returns only the sinusoids, in the shape of `x` |
# | `keras_hub.layers.TransformerEncoder(d_ff, num_heads, dropout, normalize_first=True)` | `block(x, padding_mask=...)` |
# | `keras_hub.layers.TransformerDecoder(d_ff, num_heads, dropout, normalize_first=True)` | `block(y, memory, encoder_padding_mask=...)` |
#
# These are the blocks that you wrote in lesson 10, and `normalize_first=True` makes them pre-norm. A mask is `[batch, source]`, and True at real tokens. The decoder's block makes its
# own causal mask. That also hides the target's padding, which comes after every real token.
#
# One method is new. To save a model, Keras calls `get_config`. It must return a dictionary with the arguments of `__init__`, so that Keras can make the model again. Do not rely on the default: for
# a subclass of `keras.Model`, it does not know which arguments you gave.
#
# **Exercise 5** (hard, 25 minutes). Write the model. The search will call `encode` once and `decode` many times, so they are separate methods. You may add others.

# %%
from exercises import HubTranslator

# %% [markdown]
# ## 5. `compile`: the loss and the optimiser
#
# `model.compile(optimizer=..., loss=...)` tells `fit` how to train. The loss must leave out the target's padding, and there are two ways to get that wrong. Take a batch with
# 6 real tokens that cost 2 each, and 2 padded positions that cost 9 each:
#
# | The loss | Computes | Result |
# |:--|:--|--:|
# | counts the padding | (12 + 18) / 8 | 3.75 |
# | is multiplied by the mask, and Keras takes the mean | 12 / 8 | 1.5 |
# | is the mean over the real tokens | 12 / 6 | **2** |
#
# The second is easy to miss. It is also what you get if you pass the mask as `sample_weight`. Such a loss falls whenever you add padding, so you cannot compare it between two pipelines.
# `keras.losses.SparseCategoricalCrossentropy` computes the third if you give it `ignore_class=PAD`. It also needs `from_logits=True`.
#
# A Transformer learns best with a rate that starts at zero, rises (the **warm-up**), and then falls. Lesson 14 explains why. A Keras optimiser accepts such a **schedule** in place of a number:
# `keras.optimizers.schedules.CosineDecay(initial_learning_rate, decay_steps, warmup_target=..., warmup_steps=...)`. Its decay begins when the warm-up has ended. Write the first rate as `0.0`: an integer causes an error.
#
# Finally, on a GPU Keras compiles each step with XLA, a compiler that starts again for every new shape. Our batches have many shapes, so turn it off with `jit_compile=False`.
#
# **Exercise 6** (medium, 10 minutes). Compile a model.

# %%
from exercises import compile_translator

# %% [markdown]
# We give an untrained model one real batch, and then the same batch with 20 more columns of padding.
#
# **Predict:** an untrained model guesses among 2,000 tokens, and $\ln 2000 = 7.6$. Which of the two losses will stay near that number?

# %%
model_class, compile_fn = lesson.use(HubTranslator), lesson.use(compile_translator)
untrained = model_class(tokenizer.vocab_size(), depth=1)
compile_fn(untrained, 100, 0.01)
cross_entropy = keras.losses.SparseCategoricalCrossentropy(from_logits=True)


def two_losses(batch, columns):
    inputs, target = keras.tree.map_structure(lambda x: ops.pad(x, [[0, 0], [0, columns]]), batch)
    logits = untrained(inputs)
    weighted = cross_entropy(target, logits, sample_weight=target != PAD)
    return float(untrained.compute_loss(y=target, y_pred=logits)), float(weighted)


one_batch = next(iter(validation_batches))
before, after = two_losses(one_batch, 0), two_losses(one_batch, 20)
print(f"The compiled loss:         {before[0]:.2f}, and with more padding {after[0]:.2f}")
print(f"The mask as sample_weight: {before[1]:.2f}, and with more padding {after[1]:.2f}")
lesson.claim(abs(after[0] - before[0]) < 1e-3, "the first ignores padding", needs_corpus=False)
lesson.claim(after[1] < 0.8 * before[1], "the second falls by over a fifth")

# %% [markdown]
# ## 6. Translating with a sampler
#
# We want to watch BLEU during training, so we need the search first. KerasHub calls every kind of search a **sampler**, even greedy search and beam search. All of them are called in the same way:
#
# ```python
# ids = sampler(next, prompt, cache=cache, index=1, stop_token_ids=[END])
# ```
#
# `prompt` has a column for START, and then one for each token that may be written. The sampler fills in its columns one by one, from column `index`. For each, it calls your function `next(prompt, cache, index)`. This must
# return `(logits, None, cache)`, with the logits `[rows, vocab_size]` for that column. (Only one special sampler uses the second result.)
#
# ```
# index   prompt, when `next` is called          `next` decodes      the sampler writes
# 1       START  PAD  PAD  PAD   PAD  PAD        START               A
# 2       START  A    PAD  PAD   PAD  PAD        START A             dog
# 3       START  A    dog  PAD   PAD  PAD        START A dog         END
# ```
#
# Two things need care.
#
# - **A beam search has several rows for each sentence.** It repeats and reorders the rows of `prompt`, and of every tensor in `cache`. So put the memory and the source into `cache`, as a tuple.
# - **A sampler does not stop a row at its END.** It goes on until *all* rows have one. Meanwhile a beam search lowers the score of a finished translation with every further token. To prevent that, `next`
#   must give a finished row only one choice, PAD, with probability 1. The logit 0 for PAD and −1e9 for all the others does that.
#
# **Exercise 7** (hard, 20 minutes). Write the search.

# %%
from exercises import generate_ids

# %% [markdown]
# This function joins your parts, from text to text. A translation may be 5 tokens longer than the longest source in its batch. `tokenizer.decode` leaves out the markers and the padding.

# %%
generate_fn = lesson.use(generate_ids)
GREEDY = keras_hub.samplers.GreedySampler()


def translate(model, sentences, sampler=GREEDY, tokenizer=tokenizer):
    translations = []
    for first in range(0, len(sentences), 50):
        source = tokenizer.encode(sentences[first : first + 50], add_eos=True)
        source = ops.array(keras.utils.pad_sequences(source, padding="post"))
        max_length = source.shape[1] + lesson.scaled(5, 3 - source.shape[1])
        ids = generate_fn(model, source, sampler, max_length)
        translations += tokenizer.decode(np.asarray(ids).tolist())
    return translations


# %% [markdown]
# ## 7. `fit` and its callbacks
#
# `fit` is the training loop. To add something to it, you pass a **callback**: an object whose methods `fit` calls at certain moments. After each epoch, `fit` puts the losses into a dictionary, `logs`, and calls
# `on_epoch_end(epoch, logs)` on each callback in turn. All of them get the same dictionary, so a callback can add a number for those that follow it. A callback finds the model in `self.model`.
#
# BLEU cannot be an ordinary Keras metric. A metric sees only the logits under teacher forcing, and BLEU needs a search. The standard tool is `sacrebleu.corpus_bleu(translations, [references]).score`.
# The extra brackets are there because a test set may have several sets of references.
#
# **Exercise 8** (easy, 5 minutes). Write a callback that logs BLEU.

# %%
from exercises import BleuCallback

# %% [markdown]
# The other callbacks are in `keras.callbacks`:
#
# | Callback | What it does | Options that you need |
# |:--|:--|:--|
# | `ModelCheckpoint(path)` | Saves the model after an epoch | `monitor`, `mode`, `save_best_only` |
# | `EarlyStopping()` | Ends training when a number stops improving | `monitor`, `mode`, `patience` |
# | `CSVLogger(path)` | Writes `logs` as a row of a table | `append` |
# | `TensorBoard(folder)` | Writes `logs` for TensorBoard, a program that plots them during training | |
# | `BackupAndRestore(folder)` | Saves the weights, the optimiser and the epoch's number. The next `fit` continues from there | `delete_checkpoint` |
#
# `monitor` names a key of `logs`, and `mode` is `"min"` or `"max"`: which is better. For example, with a patience of 2 and the scores 10, 29, 28, 27, training stops after the fourth epoch. The model then has the fourth epoch's weights, and the checkpoint has the second's.
#
# **Exercise 9** (medium, 10 minutes). Make the list of callbacks.

# %%
from exercises import training_callbacks

# %% [markdown]
# The next cell starts a new run: a new model, and a new folder for its files. We set no dropout, because the model sees each pair only two or three times.

# %%
bleu_class, callbacks_fn = lesson.use(BleuCallback), lesson.use(training_callbacks)
EPOCHS, STEPS_PER_EPOCH, PEAK_RATE = lesson.scaled(6, 2), lesson.scaled(250, 2), 0.008

keras.utils.set_random_seed(0)
train_batches = batches_of(corpus.train)
translator = model_class(tokenizer.vocab_size(), depth=lesson.scaled(2, 1))
translator(one_batch[0])  # the first call makes the weights
compile_fn(translator, EPOCHS * STEPS_PER_EPOCH, PEAK_RATE)
run_folder = Path("runs/20_standard_keras", time.strftime("%Y-%m-%d_%H-%M-%S"))
print(f"The model has {translator.count_params():,} weights. Its files go to {run_folder}")
run_folder.mkdir(parents=True, exist_ok=True)

# %% [markdown]
# For Keras, an **epoch** is only the time between two reports. We repeat the dataset without end, and report after every 250 steps. Keras cannot know in advance how many batches the buckets will give, so we also count those of the
# validation set. Otherwise it would warn that "your input ran out of data".
#
# You can press Stop during this cell. Run it again, and it continues after the last finished epoch. After a restart of the kernel, set `run_folder` to the earlier folder before you run this cell.
#
# **Predict:** lesson 10's Transformer had the same width and depth, and scored about 25 BLEU. This one sees about three times as many sentences. What will it score?

# %%
watched_french, watched_english = map(list, zip(*corpus.validation[2:1000:20], strict=True))
bleu_callback = bleu_class(translate, watched_french, watched_english)
translator.fit(
    train_batches.repeat(),
    epochs=EPOCHS,
    steps_per_epoch=STEPS_PER_EPOCH,
    validation_data=validation_batches,
    validation_steps=len(list(validation_batches)),
    callbacks=callbacks_fn(bleu_callback, run_folder, patience=3),
    shuffle=False,  # the dataset does that
    verbose=2,  # one line for each epoch
)

curves = np.genfromtxt(run_folder / "history.csv", delimiter=",", names=True, ndmin=1)
figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3), layout="constrained")
left.plot(curves["epoch"] + 1, curves["loss"], "o-", label="training")
left.plot(curves["epoch"] + 1, curves["val_loss"], "s--", label="validation")
left.set(xlabel="epoch", ylabel="loss per token")
left.legend()
right.plot(curves["epoch"] + 1, curves["val_bleu"], "o-")
right.set(xlabel="epoch", ylabel="BLEU of 50 validation sentences")
plt.show()
lesson.claim(curves["val_loss"][-1] < 2.3, "the validation loss falls below 2.3")

# %% [markdown]
# The training loss is a mean over the whole epoch, and the validation loss is measured at its end. That is why the validation loss starts lower. BLEU on 50 sentences is quick, but so noisy that it may prefer an earlier and worse model.
# So we go on with the last weights. A long run, which overfits in the end, should watch the whole validation set, and use `best.keras`.
#
# To see the same curves in TensorBoard, run this in a terminal, in the notebook's folder. Then open the address that it prints. It shows all your runs together.
#
# ```
# tensorboard --logdir runs/20_standard_keras
# ```
#
# Now the real score, on 500 validation sentences that the callback did not see.

# %%
held_out = sorted(corpus.validation[1:1000:2], key=lambda pair: len(pair[0]))  # for less padding
held_out_french, held_out_english = map(list, zip(*held_out, strict=True))
greedy_english = translate(translator, held_out_french)
greedy_bleu = sacrebleu.corpus_bleu(greedy_english, [held_out_english])
print(greedy_bleu)
lesson.claim(greedy_bleu.score > 30, "the model scores over 30 BLEU")

# %% [markdown]
# ### Three samplers
#
# We compare greedy search, beam search and sampling on 150 of those sentences. `TopPSampler` draws each token at random, from the likeliest tokens that together have probability `p` (lesson 17).
#
# **Predict:** put the three in order.

# %%
some_french, some_english = held_out_french[:450:3], held_out_english[:450:3]
samplers = {
    "greedy": GREEDY,
    "beam of 3": keras_hub.samplers.BeamSampler(num_beams=3),
    "top-p, 0.9": keras_hub.samplers.TopPSampler(p=0.9, k=100, seed=0),
}
outputs = {name: translate(translator, some_french, each) for name, each in samplers.items()}
bleu = {name: sacrebleu.corpus_bleu(outputs[name], [some_english]).score for name in outputs}

for name in samplers:
    print(f"{name:12}{bleu[name]:.1f} BLEU")
for row in np.linspace(0, len(some_french) - 1, 5, dtype=int)[1:-1]:
    print(f"\n{'French':12}{some_french[row]}\n{'reference':12}{some_english[row]}")
    for name in samplers:
        print(f"{name:12}{outputs[name][row]}")
lesson.claim(abs(bleu["beam of 3"] - bleu["greedy"]) < 5, "beam and greedy are within 5 points")
lesson.claim(bleu["top-p, 0.9"] < bleu["greedy"] - 3, "random sampling loses over 3 points")

# %% [markdown]
# Random sampling is for text that should vary, and a translation should not. KerasHub's beam search has no length penalty (lesson 8), so it may prefer translations that are too short.
#
# ## 8. Saving and loading
#
# `model.save("translator.keras")` writes a zip file with the weights, the optimiser's state, and what `get_config` returned. Two things are **not** in it.
#
# - **Your code.** The file has only the name of your class. So loading needs the class itself: `keras.saving.load_model(path, custom_objects={the_class.__name__: the_class})`. With `compile=False`, it leaves out the optimiser and the loss.
# - **The vocabulary.** Without it, the ids mean nothing. Always keep the two files together.
#
# **Exercise 10** (easy, 5 minutes). Load the model and its vocabulary. A `Path` has the method `read_bytes()`. Pass those bytes by name, as `model_proto`: the first argument is for a file's name.

# %%
from exercises import load_translator

# %% [markdown]
# Do not trust a saved model before you have loaded it, and compared its translations.

# %%
translator.save(run_folder / "translator.keras")
(run_folder / "subwords.model").write_bytes(subwords)

loaded, loaded_tokenizer = lesson.use(load_translator)(run_folder, model_class)
again = translate(loaded, held_out_french[:100], GREEDY, loaded_tokenizer)
print("The translations are the same:", again == greedy_english[:100])
print(sorted(path.name for path in run_folder.iterdir()))
lesson.claim(again == greedy_english[:100], "they are identical", needs_corpus=False)

# %% [markdown]
# ## 9. The same `fit` on several devices
#
# With a **`MirroredStrategy`**, each device holds a copy of the model, called a **replica**. `fit` divides each batch among the replicas, adds their gradients, and takes the same step on all of them. You write that yourself in lesson 15.
# Here you need only two lines:
#
# ```python
# strategy = tf.distribute.MirroredStrategy(devices, cross_device_ops=tf.distribute.ReductionToOneDevice())
# with strategy.scope():
#     ...  # a variable that is made here gets a copy on each device
# ```
#
# Make *and* compile the model in that block. In a script for GPUs, `MirroredStrategy()` is enough. But a notebook makes several strategies, and their default ways of adding can get mixed up, so we choose one.
#
# **Exercise 11** (easy, 5 minutes). Train under a strategy. `fit` returns an object whose `history["loss"]` has one number for each epoch. If you give
# `steps_per_epoch`, each epoch continues at the place in the dataset where the last one ended.

# %%
from exercises import mirrored_fit

# %% [markdown]
# We train a smaller model for 20 steps, from the same weights and on the same batches: on one device, and on all of them. (With only one GPU, the two runs are the same.)
#
# **Predict:** each of two replicas sees half of every batch. Will the loss fall half as fast?

# %%
mirrored_fn, FEW_STEPS = lesson.use(mirrored_fit), lesson.scaled(20, 2)
same_batches = train_batches.take(FEW_STEPS).cache()
list(same_batches)  # one whole pass fills the cache


def small_model():
    keras.utils.set_random_seed(0)
    model = model_class(tokenizer.vocab_size(), depth=1)
    model(one_batch[0])
    return model


def losses_on(devices):
    return mirrored_fn(
        devices, small_model, lambda model: compile_fn(model, 100, 0.005), same_batches, FEW_STEPS
    )


on_all = losses_on(DEVICES)
if not lesson.reduced:  # noqa: SIM108
    on_one = losses_on(DEVICES[:1])
else:
    on_one = on_all
figure, axes = plt.subplots(figsize=(5, 3), layout="constrained")
axes.plot(range(1, FEW_STEPS + 1), on_one, "-", label=DEVICES[0])
axes.plot(range(1, FEW_STEPS + 1), on_all, "o", label=" and ".join(DEVICES))
axes.set(xlabel="step", ylabel="training loss", xticks=range(0, FEW_STEPS + 1, 5))
axes.legend()
plt.show()
lesson.claim(np.abs(np.subtract(on_all, on_one)).max() < 0.05, "the losses differ by under 0.05")
lesson.claim(on_all[-1] < on_all[0] - 1, "the loss falls by more than 1")

# %% [markdown]
# The two runs take almost the same steps, because `BATCH_SIZE` is the size of the *whole* batch. To give each GPU as much work as before, you must multiply it by their number. Two logical devices share the same cores, so do not expect them to be faster.
#
# ### Your turn
#
# Train until early stopping ends the run. Use `corpus.train[:3000]` and 30 epochs. Which stops improving first: the validation loss, or BLEU? Then give the model `dropout=0.1`, and compare the two runs in TensorBoard.
#
# Your model also works with the course's commands. Put this into a file, `my_translator.py`:
#
# ```python
# import keras
# import keras_hub
# from keras import layers, ops
#
# PAD = 0
#
# # Copy your class HubTranslator to this place.
#
#
# def build(vocab_size):
#     return HubTranslator(vocab_size)
# ```
#
# Then run `seq2seq check my_translator.py` in a terminal. It looks for lost masks and other faults, and tests that the model can learn. Remove one of your masks, and read what it says.
#
# ## 10. The same steps in other libraries
#
# PyTorch has the layers, and leaves the loop to you. Hugging Face's **transformers** is built on it, and has whole models and a loop like `fit`.
#
# | Step | Here | PyTorch | transformers |
# |:--|:--|:--|:--|
# | Learn subwords | `sentencepiece` | the same | `tokenizer.train_new_from_iterator` |
# | Tokenise | `tf_text`, in `Dataset.map` | `sentencepiece`, in a `Dataset` | `tokenizer(french, text_target=english)` |
# | Bucket | `bucket_by_sequence_length` | your own `batch_sampler` | `LengthGroupedSampler` |
# | Pad | the same call | `pad_sequence`, in a `collate_fn` | `DataCollatorForSeq2Seq` |
# | Prefetch | `prefetch` | `DataLoader(num_workers=...)` | `dataloader_num_workers` |
# | Model | `TransformerEncoder`, `TransformerDecoder` | `nn.TransformerEncoderLayer`, `nn.TransformerDecoderLayer` | a whole model, such as `MarianMTModel` |
# | Padding mask | `padding_mask`: True at **real tokens** | `src_key_padding_mask`: True at **padding** | `attention_mask`: 1 at real tokens |
# | Causal mask | made for you | you pass `tgt_mask` | made for you |
# | Masked loss | `ignore_class=PAD` | `nn.CrossEntropyLoss(ignore_index=PAD)` | padded labels are −100 |
# | Schedule | `CosineDecay` | `torch.optim.lr_scheduler` | `lr_scheduler_type="cosine"`, `warmup_steps` |
# | Train | `compile`, `fit` | your own loop | `Seq2SeqTrainer.train` |
# | BLEU in training | your callback | your own loop | `compute_metrics`, `predict_with_generate=True` |
# | Keep the best, stop early | `ModelCheckpoint`, `EarlyStopping` | your own loop | `load_best_model_at_end`, `EarlyStoppingCallback` |
# | Continue a run | `BackupAndRestore` | save the optimiser's `state_dict()` too | `resume_from_checkpoint` |
# | TensorBoard | `TensorBoard` | `SummaryWriter` | `report_to="tensorboard"` |
# | Search | `keras_hub.samplers` | your own loop | `model.generate(num_beams=...)` |
# | Save, load | `save`, `load_model` | `torch.save(model.state_dict(), path)`, `load_state_dict` | `save_pretrained`, `from_pretrained` |
# | Several GPUs | `MirroredStrategy` | `DistributedDataParallel` | start the same script with `torchrun` |
#
# Take care with the padding mask: in PyTorch's Transformer layers, True has the opposite meaning.
#
# ## 11. Questions
#
# **1.** A friend's model translates a sentence well when it is alone, and badly in a batch. The training loss looked normal. What do you suspect, and how do you test it in two lines?
#
# <details><summary>Answer</summary>
#
# A lost padding mask. Compute the logits of one sentence, then add padding to its source and compute them again. They must be equal. With buckets, the model saw little padding in training, so the fault did little harm there.
#
# </details>
#
# **2.** What goes wrong if `cache` comes after `shuffle`? And if `shuffle` comes after the buckets?
#
# <details><summary>Answer</summary>
#
# In the first case, the cache keeps the first order, and every pass repeats it. In the second, the batches come in a new order, but each always holds the same sentences.
#
# </details>
#
# **3.** Two replicas get 100 and 300 real tokens of one batch. Keras takes each replica's mean loss, and then the mean of those. Is that the loss of the whole batch? Why was the difference small in section 9?
#
# <details><summary>Answer</summary>
#
# No. Each token of the first replica counts three times as much as one of the second. Our replicas get equally many sentences from one bucket, so they have almost equally many tokens. Lesson 15 shows the exact way.
#
# </details>
#
# **4.** Why would early stopping on the validation loss choose another epoch than early stopping on BLEU? Why should you not report the best `val_bleu` as your result?
#
# <details><summary>Answer</summary>
#
# The loss rises when the model becomes too sure of its mistakes, even while its likeliest tokens still improve. And the best of several noisy scores is partly luck. Report a score on sentences that were not used to choose the epoch.
#
# </details>
#
# **5.** You stop training after epoch 4, and continue. What does `BackupAndRestore` not restore?
#
# <details><summary>Answer</summary>
#
# The place in the data, and the state of the other callbacks. The dataset starts a new pass, so the run is not exactly the same as without the stop. The new `ModelCheckpoint` does not know the best BLEU so far, so it replaces `best.keras` even with a worse
# model. Its option `initial_value_threshold` prevents that.
#
# </details>
#
# ## Read next
#
# - Kudo and Richardson (2018), [SentencePiece](https://arxiv.org/abs/1808.06226): a tokeniser that needs no rules for any language.
# - Murray et al. (2021), [tf.data: A Machine Learning Data Processing Framework](https://arxiv.org/abs/2101.12127): why input pipelines are built this way.
# - Post (2018), [A Call for Clarity in Reporting BLEU Scores](https://arxiv.org/abs/1804.08771): why everyone should use sacreBLEU.
# - Keras's example [English-to-Spanish translation with KerasHub](https://keras.io/examples/nlp/neural_machine_translation_with_keras_hub/). You can now read all of it. Follow its masks.
#
# In [project 2](project_2_transformer.ipynb) you write a Transformer with no library blocks, and give it a cache. Lesson 11 asks which of its ideas made it better.

# %%
lesson.progress()
