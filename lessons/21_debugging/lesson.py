# %% [markdown]
# # Lesson 21: A debugging clinic
#
# Most faults in a training run give no error message. The loss falls, the program ends, and the translations
# are bad. In this lesson you learn to find such a fault from the evidence. Then you get five failing runs to repair.
#
# **Goals.** By the end you can
#
# - read a run's curves, norms, translations and heatmaps, and say which part is broken;
# - overfit one batch, read the update ratio, and compare teacher forcing with free decoding;
# - find a fault among several changes, by undoing one at a time;
# - improve a healthy run: raise the batch, find the instability, then work on the optimiser.
#
# **Before you start.** You need teacher forcing (lessons 1 and 2), the Transformer's masks (10) and schedules (14), but
# none of the code that you wrote there. The tools take about an hour, and the five cases take another.
#
# **Run time.** About 2 minutes on two cores, for about 20 short runs. The first run downloads the corpus (1 MB).

# %% tags=["setup"]
import seq2seq  # before Keras and TensorFlow, which it starts quietly

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from seq2seq import plots
from seq2seq.course import start, toolkit

DATA = "multi30k-fr-en"  # the cases' symptoms were tested only with this corpus
lesson = start("21_debugging", DATA)
PAD, BOS, EOS = 0, 2, 3  # the ids of <pad>, <s> and </s>. Words have higher ids

# %% [markdown]
# ## 1. A healthy run
#
# You can recognise a failing run only if you know a healthy one. Ours is very small, so that it trains in a few
# seconds. It is a post-norm Transformer with one block on each side. It takes 200 steps of Adam with gradient clipping, on about 4,000 short
# captions. Each word is one token.
#
# ![The five parts of a run](five_parts.png)
#
# A run has five parts, and the class below has one or more methods for each. Read it carefully, and do not edit it: every
# other run in this lesson is a subclass that replaces a few of its methods.
#
# Like text from the web, the data has some errors. We added four synthetic **broken pages**: groups of pairs in which every "translation" is one
# word, repeated. `keep` removes those pairs. `training_pairs` gets the others, and returns the list to train on.

# %% tags=["setup"]
from exercises import HealthyRun  # given

# %% [markdown]
# The loss alone says too little, so we record two more numbers at each step. The **gradient norm** is the length of the
# gradients of all the weights, taken as one vector. The **update ratio** says how far the step moved the weights:
#
# $$
# \text{update ratio} = \frac{\lVert w_\text{after} - w_\text{before} \rVert}{\lVert w_\text{before} \rVert}
# $$
#
# For example, the weights $[3, 4]$ have the norm 5. If a step changes them to $[3.03, 3.96]$, the update is $[0.03, -0.04]$. Its norm
# is 0.05, so the ratio is 0.01. You cannot compute this from the gradient norm, because Adam rescales every gradient.
#
# **Exercise 1** (medium, 10 minutes). Write the training step that every run of this lesson uses. `tf.linalg.global_norm(tensors)`
# gives the norm of a list of tensors. If you are stuck, run `lesson.hint(measured_step)` in a new cell.

# %%
from exercises import measured_step

# %% [markdown]
# `clinic.examine(run)` trains the model with a run's five parts, always from the same first weights. Then it collects the evidence in a report.
#
# **Predict:** the English vocabulary has about 1,000 words. What is the loss at the first step?

# %%
keras.utils.set_random_seed(0)
clinic = toolkit.Clinic(lesson.corpus(), lesson.use(measured_step), steps=lesson.scaled(200, 3))
healthy = clinic.examine(HealthyRun())
lesson.claim(abs(healthy.curves["loss"][0] - np.log(1000)) < 0.3, "the first loss is near ln 1000")
lesson.claim(healthy.bleu > 25, "the healthy run scores over 25 BLEU")
lesson.claim(
    healthy.loss_with_other_source > healthy.loss_with_reversed_source > healthy.validation_loss,
    "a reversed source raises the loss, and another sentence's source raises it more",
)
lesson.claim(
    0.003 < np.median(healthy.curves["update ratio"]) < 0.03, "the update ratio is near 0.01"
)
toolkit.show_report(healthy)

# %% [markdown]
# An untrained model gives all words about the same probability, so its loss is $\ln 1000 = 6.9$. Each part of the report answers one question:
#
# | Evidence | Question | In a healthy run |
# |:---|:---|:---|
# | Training and validation loss | Does it learn, and does that hold for new sentences? | Both fall from 6.9, and end close together, near 2 |
# | The loss with a changed source | Does it use the source's words, and their order? | Both changes raise the loss |
# | BLEU on unseen pairs, which the run's code never gets | Can we trust the validation score? | The two differ by a few points |
# | The training pairs | Is the data what we think it is? | They are translations |
# | Gradient norm | Does the loss give a gradient? Are some batches unlike the others? | Near 1. Bad batches or too large steps cause spikes |
# | Update ratio | Are the steps too large, or too small? | It rises to about 0.02, then falls |
# | The row `teacher forcing` | What does it predict after the right words? | Sensible words, then `</s>`. Never `<pad>`, which it is not trained to write |
# | The row `free decoding` | What does the run's search write? | A sentence that ends with `</s>` |
# | Length, ends, and a second try | Does the search stop in the right place, and is it repeatable? | About as long as the references, and no change |
# | Heatmaps | Where does attention look? | Never above the diagonal, or at the source's padding |
#
# ## 2. A worked case
#
# A colleague has changed four things at once, and now the run fails. Try not to search the code yet. In a real project there are
# thousands of lines, and the evidence must tell you where to look.


# %%
class FailingRun(HealthyRun):
    peak_rate, warmup = 8e-5, 0.4

    def target_mask(self, length):
        return np.arange(length)[:, None] <= np.arange(length)

    def positions(self, length, d_model):
        return 1.2 * toolkit.sinusoids(length, d_model)


# %% [markdown]
# ### Overfit one batch
#
# The first test is the cheapest. Train on a single batch, again and again. Any working model can learn 32 sentences by
# heart, even if they are nonsense. So if the loss stays high, more data or more steps will not help. The fault is then in the model, the loss or the optimiser.
#
# **Exercise 2** (easy, 5 minutes). Write this test.

# %%
from exercises import overfit_one_batch

# %% [markdown]
# **Predict:** how many steps does the healthy run need to bring the loss below 0.3?

# %%
overfit_fn = lesson.use(overfit_one_batch)


def overfit(run):
    return overfit_fn(lambda batches: clinic.train(run, batches), clinic.batch, 80, 0.3)


curves = {"HealthyRun": overfit(HealthyRun()), "FailingRun": overfit(FailingRun())}
lesson.claim(curves["HealthyRun"][-1] < 0.3, "the healthy run needs fewer than 80 steps")
lesson.claim(curves["FailingRun"][-1] > 5, "the failing run's loss stays above 5")
toolkit.plot_losses(curves)

# %% [markdown]
# ### Read the update ratio
#
# The failing run hardly learns. Perhaps no gradient reaches the weights. Perhaps its steps are too small, or so large that each
# destroys what the last one learned. The loss looks much the same in all three cases, but the norms do not.
#
# **Predict:** what would the gradient norm and the update ratio look like in each case?

# %%
failing = clinic.examine(FailingRun())
lesson.claim(np.median(failing.curves["gradient norm"]) > 0.5, "the gradient norm is normal")
lesson.claim(failing.curves["update ratio"].max() < 0.001, "the update ratio stays below 0.001")
toolkit.show_report(failing, healthy)

# %% [markdown]
# The gradients are normal, but the updates are tiny. Between the two is the optimiser, so now we read that part of the code. The peak rate is
# `8e-5`, where `8e-3` was meant. We change that one thing, and run again.
#
# **Predict:** is a validation loss far below the healthy run's good news?


# %%
class SecondTry(FailingRun):
    peak_rate = 8e-3


second = clinic.examine(SecondTry())
lesson.claim(second.validation_loss < 1.4, "the validation loss falls below 1.4")
lesson.claim(second.bleu < 5, "BLEU is below 5")
toolkit.show_report(second, healthy)

# %% [markdown]
# ### Compare teacher forcing with free decoding
#
# The first fault was hiding a second one. The loss is now excellent, and the translations are nonsense. Distrust any result that is better than you expected.
#
# The loss is measured with teacher forcing, where the decoder gets the whole reference. A translation comes from free decoding, where it gets only
# what it has written. Here is a small example, for the target "a black dog runs":
#
# ```
# teacher forcing   reads  <s>  a      black  dog      writes  a  brown  dog  runs    3 of 4 right
# free decoding     reads  <s>  a      brown  and      writes  a  brown  and  white   1 of 4 right
# ```
#
# Free decoding is less accurate, because one different word changes all that follows. But if it fails completely while teacher forcing
# works, there are two suspects. Either the search is broken, or training gives the decoder something that it lacks in translation.
# A plain greedy search of your own tells them apart.
#
# **Exercise 3** (medium, 15 minutes). Measure both accuracies.

# %%
from exercises import forced_and_free

# %% [markdown]
# We train for only 120 steps, and measure both accuracies. In the next cell, `clinic.fit` trains without a report, and
# `clinic.logits` calls the trained model.
#
# **Predict:** if the run's search were the fault, how would your free decoding score?

# %%
forced_and_free_fn = lesson.use(forced_and_free)
source, target = clinic.batch


def accuracies(run):
    clinic.fit(run, steps=120)
    return forced_and_free_fn(lambda written: clinic.logits(run, source, written), target)


table = np.array([accuracies(HealthyRun()), accuracies(SecondTry())])
lesson.claim(table[1, 0] > table[0, 0], "with teacher forcing, the failing run is the better one")
lesson.claim(table[1, 1] < table[0, 1] / 2, "in free decoding, it is less than half as accurate")
plots.matrix(table, ["HealthyRun", "SecondTry"], ["teacher forcing", "free decoding"], digits=2)

# %% [markdown]
# ### Change one thing at a time
#
# A correct search fails too, so the decoder must be reading the answer in training. Three changes are left. We could guess, but an experiment is
# safer: undo each change alone, and see which one matters. If you undo them all, the run works again, but you have lost the good changes and learned nothing.
#
# **Exercise 4** (easy, 5 minutes). Write that experiment.

# %%
from exercises import undo_each_change

# %% [markdown]
# In the next cell, `type(name, (HealthyRun,), changes)` makes a subclass with those changes. The score is the accuracy in free decoding.
#
# **Predict:** look back at the self-attention heatmap of `SecondTry`. Which change is the fault? Why would the loss be a bad score here?

# %%
changes = {name: getattr(FailingRun, name) for name in ["warmup", "target_mask", "positions"]}
undo_fn = lesson.use(undo_each_change)
gains = undo_fn(changes, lambda some: accuracies(type("Trial", (HealthyRun,), some)())[1])
lesson.claim(
    gains["target_mask"] > 0.1 + max(gains["warmup"], gains["positions"]),
    "undoing the mask gains by far the most",
)
plots.bars(gains, digits=2, label="gain in accuracy, when this change is undone")

# %% [markdown]
# The mask has `<=` for `>=`. Each position sees the later ones, so the model learns to copy its next input. The loss would have
# chosen the wrong change, because the repair makes the loss worse. The other two changes are harmless, and can stay.
#
# ## 3. From healthy to better
#
# A run without faults can still be a poor one. Orhan Firat's talk "Sharp Students - Dull Teachers" (lesson 11) gives a method in three steps:
#
# 1. **Raise the batch** as far as your hardware allows. The gradient is then less noisy.
# 2. **Find the instability.** A better gradient allows larger steps, so raise the rate until training gets worse.
# 3. **Work on the optimiser**, to make that rate stable. Then go back to step 2.
#
# For example, the rates 0.001, 0.002, 0.004 and 0.008 give the losses 3.0, 2.6, 2.65 and 3.4. With a margin of 0.1 for
# noise, the third run still counts as stable. The fourth is the instability.
#
# **Exercise 5** (easy, 10 minutes). Write step 2, which finds the instability.

# %%
from exercises import find_instability

# %% [markdown]
# We start from a plain run of 100 steps, with almost no warm-up. Then we take three times the batch for the same number of steps, as three devices would (lesson 15).
#
# **Predict:** at the unstable rate, can a change to the schedule alone beat the best stable run?


# %%
def final_loss(batch_size, rate, warmup=0.02):
    run = HealthyRun()
    run.peak_rate, run.warmup = rate, warmup
    return clinic.fit(run, steps=100, batch_size=batch_size)


instability_fn = lesson.use(find_instability)
by_rate = instability_fn(lambda rate: final_loss(96, rate), 0.004, tries=4, margin=0.1)
unstable = max(by_rate)
results = {"batch 32, rate 0.004": final_loss(32, 0.004)}
results |= {f"batch 96, rate {rate}": loss for rate, loss in by_rate.items()}
results[f"batch 96, rate {unstable}, long warm-up"] = final_loss(96, unstable, warmup=0.5)
lesson.claim(by_rate[0.004] < results["batch 32, rate 0.004"] - 0.1, "the larger batch helps")
lesson.claim(by_rate[unstable] > min(by_rate.values()) + 0.1, "a higher rate is unstable")
lesson.claim(
    list(results.values())[-1] < min(by_rate.values()) - 0.1,
    "with a long warm-up, that rate is the best",
)
plots.bars(results, digits=2, label="final validation loss")

# %% [markdown]
# The rate was not too high for the whole run, only for its beginning. A lower rate also removes the instability, but gives a worse model.
#
# **Your turn.** Repeat step 2: find the instability with `warmup=0.5`. Does a still longer warm-up remove it?
#
# ## 4. The clinic
#
# Five colleagues bring you their runs. Each has made one change in each of the five parts. Four of the changes are harmless, and **exactly one
# is a fault** from this table. No two cases have the same fault, but two may have theirs in the same part.
#
# | Part | Diagnosis | Meaning |
# |:---|:---|:---|
# | data | `misaligned pairs` | Sentences are paired with the translations of other sentences |
# | data | `validation leak` | Validation pairs are among the training pairs |
# | data | `no shift` | The decoder's input is the target itself |
# | data | `poisoned batches` | Broken pages get into training |
# | data | `too little data` | Most of the training pairs are lost |
# | model | `sees the future` | The decoder can read a later position |
# | model | `attends to padding` | The source's padding is not masked |
# | model | `no positions` | The model is not told the order of the words |
# | loss | `padding in the loss` | The model is trained to predict padding |
# | loss | `softmax twice` | Probabilities are used as logits, so the loss and its gradient can hardly change |
# | loss | `end marker not trained` | The loss leaves out `</s>` |
# | optimiser | `rate too high` | The peak rate is too high, even after a warm-up |
# | optimiser | `no warm-up` | The first steps have the full rate |
# | optimiser | `rate decays too soon` | The rate is almost zero long before the end |
# | search | `dropout left on` | The model translates in training mode |
# | search | `length limit too low` | Translations are cut off |
# | search | `reads the wrong position` | The next token does not come from the latest position's logits |
#
# For each case:
#
# 1. Run its three cells as they are. The third shows the report, beside the healthy run's. Some faults cost little BLEU, so read all of it.
# 2. Make `diagnosis` return a name from the table, as a string. Until then, the check says "Not written yet". If the name is wrong, it tells you what rules it out.
# 3. Repair the broken part, in the case's own cell. The check does not train: it calls each part on small inputs, and accepts any code
#    that behaves correctly there. **The other four parts must behave as before.**
# 4. Run the three cells again, and see that the symptom has gone. A good repair scores about as well as the healthy run.
#
# A case earns its marks only with both the name and the repair. Real runs take days, so allow yourself **four runs for each case**. The clinic counts them, but the
# count does not affect your marks. You cannot train for longer, or with a larger model. Your tools work here too: try `overfit(case_1())` or `accuracies(case_1())`.
#
# ### Case 1
#
# **Exercise 6** (medium, 12 minutes). Name the fault of case 1, and repair it.

# %%
from exercises import case_1

# %%
toolkit.show_report(clinic.examine(case_1()), healthy)

# %% [markdown]
# ### Case 2
#
# **Exercise 7** (medium, 12 minutes). Name the fault of case 2, and repair it.

# %%
from exercises import case_2

# %%
toolkit.show_report(clinic.examine(case_2()), healthy)

# %% [markdown]
# ### Case 3
#
# **Exercise 8** (medium, 12 minutes). Name the fault of case 3, and repair it.

# %%
from exercises import case_3

# %%
toolkit.show_report(clinic.examine(case_3()), healthy)

# %% [markdown]
# ### Case 4
#
# **Exercise 9** (medium, 12 minutes). Name the fault of case 4, and repair it.

# %%
from exercises import case_4

# %%
toolkit.show_report(clinic.examine(case_4()), healthy)

# %% [markdown]
# ### Case 5
#
# **Exercise 10** (medium, 12 minutes). Name the fault of case 5, and repair it.

# %%
from exercises import case_5

# %%
toolkit.show_report(clinic.examine(case_5()), healthy)

# %% [markdown]
# ## 5. At full scale
#
# Large runs fail in the same ways, and the same evidence finds the cause.
#
# - Popel and Bojar (2018) trained the big Transformer with too high a rate, and with too short a warm-up. Both could make it diverge.
# - Chen et al. (2018) watched the gradient norm of RNMT+, and skipped each step in which it was far above its recent mean (lesson 14).
# - Khayrallah and Koehn (2018) added several kinds of noise to clean training data. One kind was so harmful that the model learned to copy its input.
#
# A large run is too expensive to repeat for each guess. So first make the failure happen in a small run, like ours. After the repair, keep the test that found the fault.
#
# ## 6. Questions
#
# **1.** A run passes the test of overfitting one batch. Which kinds of fault can it still have?
#
# <details><summary>Answer</summary>
#
# Almost any fault of the data, because a model can learn wrong pairs by heart. Any fault of the search, which the test never calls. And any
# fault that makes the task too easy, as the mask of the worked case did. The test shows only that the model, the loss and the optimiser can lower the loss.
#
# </details>
#
# **2.** You multiply the loss by 100. What happens to the gradient norm and to the update ratio, with Adam and without clipping? And with SGD?
#
# <details><summary>Answer</summary>
#
# The gradient norm becomes 100 times as large. Adam divides each gradient by its own typical size, so its update ratio hardly changes.
# SGD's first update becomes 100 times as large. That is why we record both numbers.
#
# </details>
#
# **3.** A loss takes the mean over each sentence's tokens, and then the mean over the sentences. Would our report show this "mean of means"? How would you test for it?
#
# <details><summary>Answer</summary>
#
# Hardly. It gives a token of a short sentence more weight than a token of a long one, and our sentences all have similar lengths. Test the function itself, on a
# case that you can compute by hand. If one sentence has 1 token with loss 4, and another has 3 tokens with loss 0, the mean per token is 1. The mean of means is 2.
#
# </details>
#
# **4.** Why is a fault that costs one BLEU point more dangerous than one that costs thirty?
#
# <details><summary>Answer</summary>
#
# The large fault is noticed at once. With the small one the model still seems to work, so nobody looks for it. It then stays in every later experiment,
# and may be as large as the effect that the experiment is meant to measure.
#
# </details>
#
# **5.** Undoing each change alone gains nothing, but undoing all of them repairs the run. What does that tell you, and what do you try next?
#
# <details><summary>Answer</summary>
#
# There are at least two faults, and each is enough to ruin the run. Go in the other direction: start from the healthy run, and add one change at a time.
#
# </details>
#
# ## Read next
#
# - Karpathy (2019), [A Recipe for Training Neural Networks](https://karpathy.github.io/2019/04/25/recipe/): overfitting one batch, and other early tests.
# - Popel and Bojar (2018), [Training Tips for the Transformer Model](https://arxiv.org/abs/1804.00247): batch size, rate and warm-up at full size.
# - Khayrallah and Koehn (2018), [On the Impact of Various Types of Noise on Neural Machine Translation](https://arxiv.org/abs/1805.12282).
# - Chen et al. (2018), [The Best of Both Worlds](https://arxiv.org/abs/1804.09849): section 4.1.
# - For a model of your own, `seq2seq check` tests the masks, the padding and the search before you train.
#
# The method began with a larger batch. Lesson 15 shows how to compute one that does not fit on one device.

# %%
lesson.progress()
