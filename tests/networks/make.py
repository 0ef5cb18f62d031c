"""Makes a tiny network of each family, and records what the family's own library computes with it.

    python tests/networks/make.py

It needs sentence-transformers, which the project does not depend on. With the name of a real model
and a path, it writes that model's vectors there instead.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

HERE = Path(__file__).parent
TEXTS = [
    "My card is lost",
    "",
    "Où est le CAFÉ? 你好",
    "what is the rate of the euro today, and is it lost?",
    "the rate of my card is lost " * 120,
    "card",
]
LETTERS = sorted({*"".join(TEXTS).lower(), *"".join(TEXTS), *"query:"} - {" "})
SIZES = {"hidden_size": 8, "num_hidden_layers": 3, "num_attention_heads": 2}


def pictures():
    """Smooth ones, larger than any network's input: a wide one and a tall one."""
    rng = np.random.default_rng(0)
    coarse = [Image.fromarray(rng.integers(256, size=(9, 9, 3), dtype=np.uint8)) for _ in "ab"]
    sizes = (384, 256), (256, 320)
    return [c.resize(s, Image.Resampling.BICUBIC) for c, s in zip(coarse, sizes, strict=True)]


def vectors(model):
    import sentence_transformers
    import torch
    import transformers

    if transformers.AutoConfig.from_pretrained(model).model_type not in ("dinov2", "vit"):
        return sentence_transformers.SentenceTransformer(model).encode(TEXTS)
    network = transformers.AutoModel.from_pretrained(model)
    is_vit = network.config.model_type == "vit"
    kind = transformers.ViTImageProcessorPil if is_vit else transformers.BitImageProcessorPil
    with torch.no_grad():
        inputs = kind.from_pretrained(model)(pictures(), return_tensors="pt")
        return network(**inputs).last_hidden_state[:, 0].numpy()


def shaken(network):
    """New weights are so small and regular that a mistake would hardly show."""
    for name, weights in network.named_parameters():
        is_factor = weights.ndim == 1 and "bias" not in name
        weights.data.normal_(float(is_factor), 0.4 if weights.ndim > 1 else 0.1)
    return network


def text_networks():
    import transformers as t

    def numbered(*special):
        pieces = [*special, *LETTERS, *(f"##{letter}" for letter in LETTERS)]
        return {piece: number for number, piece in enumerate(pieces)}

    ends, sizes = ("<s>", "<pad>", "</s>"), SIZES | {"intermediate_size": 12, "vocab_size": 96}
    unigrams = [(piece, -1.0) for piece in (*ends, "<unk>", "▁", *LETTERS, "<mask>")]
    bert = t.BertTokenizer(numbered("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"))
    yield "bert", t.BertModel(t.BertConfig(**sizes, max_position_embeddings=48)), bert
    yield "bert-head", t.BertForMaskedLM(t.BertConfig(**sizes, max_position_embeddings=40)), bert
    yield (
        "mpnet",
        t.MPNetModel(t.MPNetConfig(**sizes, max_position_embeddings=162)),
        t.MPNetTokenizer(numbered(*ends, "[UNK]", "<mask>"), model_max_length=160),
    )
    yield (
        "xlm-roberta",
        t.XLMRobertaModel(t.XLMRobertaConfig(**sizes, max_position_embeddings=72)),
        t.XLMRobertaTokenizer(unigrams, model_max_length=70),
    )


def write_text_models():
    from safetensors.numpy import load_file, save_file
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer import modules as m

    every = "cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken"
    after = {
        "bert": [m.Pooling(8, every, include_prompt=False), shaken(m.Dense(48, 7))],
        "mpnet": [m.Pooling(8), m.Normalize()],
        "xlm-roberta": [m.Pooling(8, "cls"), m.Dense(8, 5, False, None), m.Normalize()],
    }
    for name, network, tokenizer in text_networks():
        with tempfile.TemporaryDirectory() as scratch:
            plain = scratch if name in after else HERE / name
            shaken(network).save_pretrained(plain)
            tokenizer.save_pretrained(plain)
            if name in after:
                prompt = {"prompts": {"query": "query: "}, "default_prompt_name": "query"}
                parts = [m.Transformer(plain), *after[name]]
                model = SentenceTransformer(modules=parts, **({} if name == "mpnet" else prompt))
                model.save(str(HERE / name), create_model_card=False)
    # The original BERT names these as TensorFlow did.
    path = HERE / "bert-head/model.safetensors"
    tensors = {
        key.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): value
        for key, value in load_file(path).items()
    }
    save_file(tensors, path, {"format": "pt"})


def write_image_models():
    import transformers as t

    dino = t.Dinov2Model(t.Dinov2Config(**SIZES, mlp_ratio=2, image_size=60, patch_size=4))
    vit = t.ViTForImageClassification(
        t.ViTConfig(**SIZES, intermediate_size=12, image_size=16, patch_size=4)
    )
    for name, network, processor in (
        ("dinov2", dino, t.BitImageProcessorPil(size={"shortest_edge": 32}, crop_size=24)),
        ("vit", vit, t.ViTImageProcessorPil(size=16)),
    ):
        shaken(network).save_pretrained(HERE / name)
        processor.save_pretrained(HERE / name)


def main():
    if len(sys.argv) == 3:
        return np.save(sys.argv[2], vectors(sys.argv[1]))
    import torch

    torch.manual_seed(0)
    for folder in filter(Path.is_dir, HERE.iterdir()):
        shutil.rmtree(folder)
    write_text_models()
    write_image_models()
    folders = sorted(filter(Path.is_dir, HERE.iterdir()))
    found = {
        folder.name: vectors(str(folder)).astype(float).round(6).tolist() for folder in folders
    }
    (HERE / "vectors.json").write_text(json.dumps(found) + "\n")


if __name__ == "__main__":
    main()
