"""What a model's sentence-transformers files say to do before its network, and after it."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from .._core import matmul
from ._checkpoint import CONFIG, MODULES, WEIGHTS, Checkpoint
from ._layers import ACTIVATIONS
from ._weights import Tensors, refusal

# Older files have a switch for each kind of pooling. Those that are on are joined in this order.
_POOLING = {
    "cls_token": "cls",
    "max_tokens": "max",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean_tokens": "weightedmean",
    "lasttoken": "lasttoken",
}
_STEPS = {
    "Identity": lambda x: x,
    "Tanh": jnp.tanh,
    "ReLU": ACTIVATIONS["relu"],
    "GELU": ACTIVATIONS["gelu"],
    "Normalize": lambda x: x * jax.lax.rsqrt(jnp.maximum((x**2).sum(1, keepdims=True), 1e-24)),
}
# Settings that change nothing for plain text, or that are followed here.
_KNOWN = {
    "max_seq_length",
    "do_lower_case",
    "modality_config",
    "module_output_name",
    "unpad_inputs",
}
LEGACY_LENGTH = 128


class Recipe(NamedTuple):
    """Fingerprints in saved models cover these fields in this order."""

    length: int
    """The most tokens that are read."""
    pooling: tuple[str, ...] = ("mean",)
    steps: tuple[tuple[str, str], ...] = ()
    """After pooling: the folder of a Dense module or else "", and the function that follows."""
    width: int | None = None
    """Only this many features are kept."""
    pools_prompt: bool = True
    prompts: tuple[tuple[str, str], ...] = ()
    default_prompt: str = ""
    lower_case: bool = False
    tokenizer_lower_case: bool | None = None


def first_position(config: dict[str, Any]) -> int:
    """All but BERT count their positions from just past their padding token's number."""
    family = config["model_type"]
    return 0 if family == "bert" else 2 if family == "mpnet" else config.get("pad_token_id", 1) + 1


def read_recipe(checkpoint: Checkpoint, config: dict[str, Any]) -> Recipe:
    """A plain network, which has no such files, gives the mean of its tokens."""
    modules = checkpoint.optional_json(MODULES)
    tokenizer = checkpoint.optional_json("tokenizer_config.json")
    own = checkpoint.optional_json("sentence_bert_config.json") if modules else {}
    if own.get("transformer_task", "feature-extraction") != "feature-extraction":
        raise refusal(checkpoint, f"its task is {own['transformer_task']}")
    for name, value in own.items():
        if value and name not in _KNOWN | {"transformer_task"}:
            raise refusal(checkpoint, f"it sets {name}")
    if tokenizer.get("truncation_side", "right") != "right":
        raise refusal(checkpoint, "it cuts long texts at their start")
    room = config.get("max_position_embeddings", 512) - first_position(config)
    length = own.get("max_seq_length") or tokenizer.get("model_max_length") or room
    recipe = Recipe(
        int(min(length, room)),
        lower_case=bool(own.get("do_lower_case")),
        tokenizer_lower_case=tokenizer.get("do_lower_case"),
    )
    return _with_modules(recipe, checkpoint, modules) if modules else recipe


def _with_modules(recipe: Recipe, checkpoint: Checkpoint, modules: list[Any]) -> Recipe:
    kinds = [
        kind.rpartition(".")[2] if kind.startswith("sentence_transformers.") else kind
        for kind in (str(module.get("type")) for module in modules)
    ]
    is_usual = kinds[:2] == ["Transformer", "Pooling"] and {"Dense", "Normalize"} >= {*kinds[2:]}
    if not is_usual or modules[0].get("path"):
        raise refusal(checkpoint, f"its modules are {', '.join(kinds)}")

    pooling = checkpoint.json(f"{modules[1]['path']}/{CONFIG}")
    switched = [mode for name, mode in _POOLING.items() if pooling.get(f"pooling_mode_{name}")]
    modes = np.atleast_1d(pooling.get("pooling_mode") or switched or "mean").tolist()
    if not set(modes) <= set(_POOLING.values()):
        raise refusal(checkpoint, f"its pooling is {', '.join(modes)}")

    steps = []
    for kind, module in zip(kinds[2:], modules[2:], strict=True):
        if kind == "Normalize":
            steps.append(("", kind))
            continue
        dense = checkpoint.json(f"{module['path']}/{CONFIG}")
        function = dense.get("activation_function", "Tanh").rpartition(".")[2]
        reads = dense.get("module_input_name", "sentence_embedding")
        if function not in _STEPS or dense.get("use_residual") or reads != "sentence_embedding":
            raise refusal(checkpoint, f"its module {module['path']} is not a plain dense layer")
        steps.append((module["path"], function))

    model = checkpoint.optional_json("config_sentence_transformers.json")
    if model.get("model_type", "SentenceTransformer") != "SentenceTransformer":
        raise refusal(checkpoint, f"it is a {model['model_type']}")
    prompts = {name: prompt or "" for name, prompt in (model.get("prompts") or {}).items()}
    return recipe._replace(
        pooling=tuple(modes),
        steps=tuple(steps),
        width=model.get("truncate_dim"),
        pools_prompt=pooling.get("include_prompt", True),
        prompts=tuple(sorted(prompts.items())),
        default_prompt=prompts.get(model.get("default_prompt_name"), ""),
    )


def dense_weights(checkpoint: Checkpoint, recipe: Recipe) -> dict[str, np.ndarray]:
    weights = {}
    for folder in filter(None, dict(recipe.steps)):
        tensors = Tensors(checkpoint.file(f"{folder}/{WEIGHTS}"))
        weights[f"{folder}.weight"] = matrix = tensors["linear.weight"]
        has_bias = "linear.bias" in tensors.names
        weights[f"{folder}.bias"] = tensors["linear.bias"] if has_bias else 0 * matrix[:, 0]
    return weights


def text_vectors(
    recipe: Recipe,
    weights: dict[str, Array],
    x: Float[Array, "tokens width"],
    text: Int[Array, " tokens"],
    place: Int[Array, " tokens"],
    span: Int[Array, "texts 2"],
) -> Float[Array, "texts features"]:
    """Pools each text's tokens whose `place` is within its `span`, and takes the later steps."""
    start, end, place = span[:, :1], span[:, 1:], place[None]
    is_own = text[None] == jnp.arange(len(span))[:, None]
    is_pooled = is_own & (place >= start)

    def pooled(mode: str) -> Array:
        if mode == "max":
            largest = jax.ops.segment_max(x, jnp.where(is_pooled.any(0), text, -1), len(span))
            return jnp.where(is_pooled.any(1, keepdims=True), largest, 0)
        factors = {"cls": place == start, "lasttoken": place == end - 1, "weightedmean": place + 1}
        weight = (is_pooled * factors.get(mode, 1)).astype(x.dtype)
        total = jnp.maximum(weight.sum(1, keepdims=True), 1)
        return matmul(weight, x) / (jnp.sqrt(total) if mode == "mean_sqrt_len_tokens" else total)

    vectors = jnp.hstack([pooled(mode) for mode in recipe.pooling])
    for folder, function in recipe.steps:
        if folder:
            vectors = matmul(vectors, weights[f"{folder}.weight"].T)
            vectors += weights[f"{folder}.bias"][None]
        vectors = _STEPS[function](vectors)
    return vectors[:, : recipe.width]
