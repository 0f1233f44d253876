import numpy as np
from small_models import small_model


def test_init_gain_amplifies_only_the_path_from_the_source_to_the_softmax():
    def parts(model):
        cell, bottom = model.encoder.readers[0].directions[0].cell, model.decoder.bottom
        amplified = [cell.kernel, bottom.cell.fed_kernel, model.decoder.logits.kernel]
        spared = [cell.recurrent_kernel, bottom.cell.kernel, model.decoder.embedding.table]
        return amplified, spared + bottom.attention.weights

    plain, gained = (parts(small_model("gnmt", init_gain=gain)) for gain in (1.0, 3.0))
    for before, after, factor in zip(plain, gained, (3, 1), strict=True):
        for old, new in zip(before, after, strict=True):
            np.testing.assert_allclose(new.numpy(), factor * old.numpy(), rtol=1e-6)


def test_embedding_gain_scales_what_both_halves_look_up():
    plain, quiet = (small_model("gnmt", embedding_gain=gain) for gain in (1.0, 0.25))
    for half in ("encoder", "decoder"):
        old, new = (model.part(half).embedding(np.array([[4, 7]])) for model in (plain, quiet))
        np.testing.assert_allclose(new, 0.25 * old, rtol=1e-6)
