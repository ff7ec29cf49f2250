"""Turns torch models into the int8 ONNX files that the runtime serves."""

import json
import logging
import tempfile
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from tokenizers import Tokenizer
from transformers import AutoModel, AutoModelForSequenceClassification

from teamai_improve.inputs.recipe import Recipe
from teamai_improve.progress import Progress
from teamai_improve.training.base_models import fetch, load_model, trimmed_tokenizer
from teamai_recall.errors import TeamAIError
from teamai_recall.local_model.encoders import Reader
from teamai_recall.local_model.layout import EMBEDDER_FILE, RERANKER_FILE, TOKENIZER_FILE
from teamai_recall.state import improve_home, locked, short_hash

EXPORT_VERSION = 1


class Embedding(torch.nn.Module):
    def __init__(self, model: Any, first_token: bool) -> None:
        super().__init__()
        self.model, self.first_token = model, first_token

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        states = self.model(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state
        pooled = states[:, 0] if self.first_token else (states * attention_mask.unsqueeze(-1)).sum(dim=1)
        return torch.nn.functional.normalize(pooled, dim=-1)


class Relevance(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        scores: torch.Tensor = self.model(input_ids=input_ids, attention_mask=attention_mask).logits[:, 0]
        return scores


class Stock(NamedTuple):
    """The untuned base models, exported."""

    folder: Path
    reader: Reader
    embedder_id: str


def stock_models(recipe: Recipe, progress: Progress) -> Stock:
    """Exported once for each machine, since no team's data goes into them."""
    name = short_hash(EXPORT_VERSION, recipe.base_model.model_dump())
    folder = Path(improve_home(), "cache/models", name)
    with locked(f"{folder}.lock"):
        if not folder.exists():
            progress.say("exporting the base models, once for this machine")
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                (draft := Path(scratch, name)).mkdir()
                _export_stock(recipe, draft)
                draft.rename(folder)
    reader = Reader(Tokenizer.from_file(str(folder / TOKENIZER_FILE)), recipe.max_context_tokens)
    return Stock(folder, reader, short_hash(name, recipe.max_context_tokens))


def export_int8(model: torch.nn.Module, file: Path) -> None:
    ids, mask = torch.full((2, 8), 5), torch.ones(2, 8, dtype=torch.long)
    mask[1, 5:] = 0  # Tracing must see padding, or it would leave the mask out.
    names = ["input_ids", "attention_mask"]
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        whole = f"{scratch}/model.onnx"
        axes = {name: {0: "batch", 1: "tokens"} for name in names}
        torch.onnx.export(
            model.eval(), (ids, mask), whole, input_names=names, dynamic_axes=axes, dynamo=False, opset_version=17
        )
        logging.disable(logging.WARNING)  # It advises a preprocessing step, on the root logger.
        try:
            # The reduced range avoids overflow on processors without VNNI, at no cost that we could measure.
            quantize_dynamic(whole, file, weight_type=QuantType.QInt8, per_channel=True, reduce_range=True)
        finally:
            logging.disable(logging.NOTSET)


def _export_stock(recipe: Recipe, folder: Path) -> None:
    embedder, reranker = fetch(recipe.base_model.embedder), fetch(recipe.base_model.reranker)
    tokenizer, other = trimmed_tokenizer(embedder)[0], trimmed_tokenizer(reranker)[0]
    if [piece for piece, _ in tokenizer["model"]["vocab"]] != [piece for piece, _ in other["model"]["vocab"]]:
        raise TeamAIError("the embedder and the reranker must share one vocabulary")
    (folder / TOKENIZER_FILE).write_text(json.dumps(tokenizer, ensure_ascii=False), encoding="utf-8")
    pooling = embedder / "1_Pooling/config.json"
    first_token = pooling.exists() and json.loads(pooling.read_bytes()).get("pooling_mode_cls_token", False)
    export_int8(Embedding(load_model(AutoModel, embedder), first_token), folder / EMBEDDER_FILE)
    export_int8(Relevance(load_model(AutoModelForSequenceClassification, reranker)), folder / RERANKER_FILE)
