"""The adapter's training on a toy encoder, which is small enough to show that it really learns."""

import random
from pathlib import Path

import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import XLMRobertaConfig, XLMRobertaForSequenceClassification

from teamai_improve.inputs.recipe import BUILT_IN, PinnedModel, Training, read_recipe
from teamai_improve.progress import Progress
from teamai_improve.training.export import Relevance, export_int8
from teamai_improve.training.qlora import Group, merged_reranker, train_adapter
from teamai_recall.local_model.encoders import Encoder, Reader

WORDS = ["right", "red", "green", "blue", "amber", "teal", "question"]
NEEDS_CUDA = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")]


def toy_model(folder: Path):
    pieces = ["<s>", "<pad>", "</s>", "<unk>", *(f"▁{word}" for word in WORDS)]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=3))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    shape = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2}
    torch.manual_seed(0)
    config = XLMRobertaConfig(vocab_size=len(pieces), num_labels=1, initializer_range=0.1, **shape)
    XLMRobertaForSequenceClassification(config).save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    return Reader(tokenizer, 32)


@pytest.mark.parametrize("method", ["qlora", "lora"])
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=NEEDS_CUDA)])
def test_the_exported_model_has_learnt_what_the_adapter_was_taught(tmp_path, monkeypatch, method, device):
    if device == "cpu":
        monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    reader, recipe, chance = (
        toy_model(tmp_path / "base"),
        read_recipe(BUILT_IN / "recipes/recall-smoke.yaml"),
        random.Random(0),
    )
    recipe.base_model.reranker = PinnedModel(name=str(tmp_path / "base"), revision="local", license="none")
    recipe.method, recipe.training = method, Training(steps=60, learning_rate=0.005)
    groups = [Group("question", ["right", *chance.sample(WORDS[1:-1], 3)], [0.0] * 4, 1.0) for _ in range(40)]
    figures = train_adapter(
        recipe,
        groups,
        reader,
        tmp_path / "adapter",
        tmp_path / "checkpoints",
        Progress(print, recipe.budget.model_copy(update={"memory_gb": 64})),
    )
    assert figures["device"].startswith(device)
    assert figures["fourBitLayers"] == (12 if method == "qlora" else 0)
    assert figures["losses"][-1] < figures["losses"][0] / 2
    export_int8(Relevance(merged_reranker(recipe, tmp_path / "adapter")), tmp_path / "model.onnx")
    right, *wrong = Encoder(tmp_path / "model.onnx", reader).score("question", WORDS[:-1])
    assert right > max(wrong) + 0.5
