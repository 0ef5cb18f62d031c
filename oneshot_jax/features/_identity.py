"""What tells one pretrained network from another, wherever its files lie."""

import functools
import hashlib
import json
from typing import NamedTuple

from ._checkpoint import IMAGE_MODEL, PINNED_REVISIONS, TEXT_MODEL, TOKENIZER, Checkpoint
from ._network import Tensors, read_config, read_json

_SETTINGS = ("model_type", "num_attention_heads", "num_hidden_layers", "layer_norm_eps")
# Some programs save these, and some leave them out. The encoders do not read them.
_UNUSED = ("embeddings.position_ids", "embeddings.mask_token")
_NETWORK = ("embeddings.", "encoder.", "layernorm.")


class Identity(NamedTuple):
    """The network that an encoder's `model` stood for when a classifier was saved."""

    model: str
    revision: str | None
    """The commit on the hub, or None for a folder."""
    fingerprint: str


# With these, a folder can be compared with a default model that has not been downloaded.
DEFAULT_IDENTITIES = {
    model: Identity(model, PINNED_REVISIONS[model], digest)
    for model, digest in (
        (IMAGE_MODEL, "337e41b81a9f9227f6ff9951a2cb332cf3801b12ec0b52ed4b9705aaf2d8518a"),
        (TEXT_MODEL, "bb96f3f275781cf4d25525ad728e72a0f76fa05f17773b8b1ad8a20e6d24e851"),
    )
}


@functools.lru_cache(maxsize=4)
def fingerprint(checkpoint: Checkpoint, kind: str) -> str:
    """A SHA-256 of the weights, settings and vocabulary. Saved models hold it, so it is fixed."""
    config, tensors = read_config(checkpoint, kind), Tensors(checkpoint, kind)
    settings = [config.get(name) for name in _SETTINGS]
    if kind == "bert":
        tokenizer = read_json(checkpoint.file(TOKENIZER))
        settings += [tokenizer.get("normalizer"), tokenizer.get("model", {}).get("vocab")]
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode())
    for name in tensors.names:
        if name.startswith(_NETWORK) and not name.startswith(_UNUSED):
            tensor = tensors[name]
            digest.update(f"{name}{tensor.shape}".encode())
            digest.update(tensor.astype("<f4", copy=False).data)
    return digest.hexdigest()
