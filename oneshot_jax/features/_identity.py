"""What tells one pretrained network from another, wherever its files lie."""

import functools
import hashlib
import json
from typing import Any, NamedTuple

from ._checkpoint import IMAGE_MODEL, PINNED_REVISIONS, TEXT_MODEL, TOKENIZER, Checkpoint
from ._sentence_model import dense_weights, read_recipe
from ._vision_network import read_framing
from ._weights import IMAGE_FAMILIES, TEXT_FAMILIES, network_tensors, read_config

_SETTINGS = ("model_type", "num_attention_heads", "num_hidden_layers", "layer_norm_eps")
# Some programs save these, and some leave them out. The encoders do not read them.
_UNUSED = ("embeddings.position_ids", "embeddings.mask_token")
_NETWORK = ("embeddings.", "encoder.", "layernorm.")
# With these, a folder can be compared with a default model that has not been downloaded. The
# second of each pair is for `legacy`.
DEFAULT_FINGERPRINTS = {
    IMAGE_MODEL: (
        "cb001e08478d04db3d600b455574a484a23aa6389f95d809283c007e99e2a297",
        "337e41b81a9f9227f6ff9951a2cb332cf3801b12ec0b52ed4b9705aaf2d8518a",
    ),
    TEXT_MODEL: (
        "82926f218c4428d77f90bbc24a64d26459a49d7f39d7911fd734265136eb21df",
        "bb96f3f275781cf4d25525ad728e72a0f76fa05f17773b8b1ad8a20e6d24e851",
    ),
}


class Identity(NamedTuple):
    """The network that an encoder's `model` stood for when it was tuned or saved."""

    model: str
    revision: str | None
    """The commit on the hub, or None for a folder."""
    fingerprint: str
    legacy: bool


def default_identity(model: str, legacy: bool) -> Identity:
    digest = DEFAULT_FINGERPRINTS[model][bool(legacy)]
    return Identity(model, PINNED_REVISIONS[model], digest, bool(legacy))


@functools.lru_cache(maxsize=4)
def fingerprint(checkpoint: Checkpoint, takes: str, legacy: bool) -> str:
    """A SHA-256 of all that the vectors depend on. Saved models hold it, so it is fixed."""
    config = read_config(checkpoint, TEXT_FAMILIES if takes == "texts" else IMAGE_FAMILIES)
    settings: list[Any] = [config.get(name) for name in _SETTINGS]
    tensors, later = network_tensors(checkpoint), {}
    if takes == "texts":
        tokenizer = checkpoint.json(TOKENIZER)
        settings += [tokenizer.get("normalizer"), tokenizer.get("model", {}).get("vocab")]
    if not legacy and takes == "texts":
        recipe = read_recipe(checkpoint, config)
        settings, later = (
            [*settings, config["hidden_act"], recipe],
            dense_weights(checkpoint, recipe),
        )
    elif not legacy:
        settings += [config["hidden_act"], read_framing(checkpoint, config)]
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode())
    names = [n for n in tensors.names if n.startswith(_NETWORK) and not n.startswith(_UNUSED)]
    for name in [*names, *later]:
        tensor = later[name] if name in later else tensors[name]
        digest.update(f"{name}{tensor.shape}".encode())
        digest.update(tensor.astype("<f4", copy=False).data)
    return digest.hexdigest()
