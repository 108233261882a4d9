"""Writes dinov2.npz: what `transformers` makes of seeded pictures. Needs torch and transformers."""

from pathlib import Path

import numpy as np

CASES = {"small": (574, 210), "base": (98, 154), "large": (98, 154)}
KEPT = 2000


def picture(size):
    """Patches of colour with some noise, already normalised."""
    random, (height, width) = np.random.default_rng(0), CASES[size]
    patches = np.kron(random.normal(size=(3, height // 7, width // 7)), np.ones((7, 7)))
    return (patches + 0.2 * random.normal(size=patches.shape))[None].astype(np.float32)


def some(features):
    return np.random.default_rng(0).choice(features.ravel(), KEPT, replace=False)


if __name__ == "__main__":
    import torch
    from transformers import AutoModel

    kept = {}
    for size in CASES:
        model = AutoModel.from_pretrained(f"facebook/dinov2-{size}").eval()
        with torch.no_grad():
            out = model(torch.tensor(picture(size)), output_hidden_states=True)
            tokens = [model.layernorm(out.hidden_states[6]), out.last_hidden_state]
        kept[size] = some(torch.cat(tokens, 2)[0, 1:].T.numpy())
    np.savez_compressed(Path(__file__).with_name("dinov2.npz"), **kept)
