"""Packs what was learnt into the bundle that members download, and the untuned one that it is compared with."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.special import log_softmax

from teamai_improve.inputs.recipe import Recipe
from teamai_improve.progress import Progress
from teamai_improve.training.export import Relevance, Stock, export_int8, stock_models
from teamai_improve.training.fusion import DEFAULT_WEIGHTS
from teamai_improve.training.qlora import Group, merged_reranker
from teamai_improve.training.train import ADAPTER_FOLDER, TRAINED_FILE, Trained
from teamai_recall.local_model import layout
from teamai_recall.local_model.encoders import Encoder, Floats
from teamai_recall.local_model.tuning import Tuning
from teamai_recall.storage.artifacts import Artifact, ArtifactStore

GROUPS_FOR_PARITY = 10


class Bundles(NamedTuple):
    candidate: Artifact
    base: Artifact
    figures: dict[str, Any]


def build_bundles(
    recipe: Recipe, learnt: Path, store: ArtifactStore, scratch_store: ArtifactStore, progress: Progress
) -> Bundles:
    trained = Trained.model_validate_json((learnt / TRAINED_FILE).read_bytes())
    stock, tuning = stock_models(recipe, progress), Tuning.load(learnt)
    with tempfile.TemporaryDirectory(dir=learnt) as scratch:
        folder = Path(shutil.copytree(stock.folder, Path(scratch, "bundle")))
        shutil.copy(learnt / layout.VECTORS_FILE, folder)

        def describe(weights: dict[str, float]) -> None:
            settings = {
                "formatVersion": layout.BUNDLE_FORMAT,
                "baseModel": recipe.base_model.model_dump(),
                "tasks": recipe.tasks,
                "maxContextTokens": recipe.max_context_tokens,
                "embedderId": stock.embedder_id,
                "passagesPerNote": trained.passages_per_note,
                "weights": weights,
            }
            (folder / layout.SETTINGS_FILE).write_text(json.dumps(settings, indent=1))

        # No gate exists without training, so the base shares the candidate's and differs only in how it ranks.
        tuning._replace(query_map=np.zeros_like(tuning.query_map)).save(folder)
        describe(DEFAULT_WEIGHTS)
        base = scratch_store.put(folder)

        tuning.save(folder)
        describe(trained.weights)
        figures: dict[str, Any] = {"adapter": "none: the recipe does not rerank"}
        if "rerank" in recipe.tasks:
            progress.say("merging and exporting the reranker")
            shutil.copytree(learnt / ADAPTER_FOLDER, folder / ADAPTER_FOLDER)
            figures = _choose_reranker(recipe, trained, stock, folder)
        figures["filesMb"] = {
            f.name: round(f.stat().st_size / 1e6, 1) for f in sorted(folder.rglob("*")) if f.is_file()
        }
        return Bundles(store.put(folder), base, figures)


def _choose_reranker(recipe: Recipe, trained: Trained, stock: Stock, folder: Path) -> dict[str, Any]:
    """Serves the adapter only if, once quantised, it does better than the stock model on held-out samples."""
    file, groups = folder / layout.RERANKER_FILE, trained.held_out
    if not groups:
        return {"adapter": "not served: too few samples to tell whether it helps"}
    merged = Relevance(merged_reranker(recipe, folder / ADAPTER_FOLDER))
    before = _scores(Encoder(file, stock.reader), groups)
    export_int8(merged, file)
    after = _scores(Encoder(file, stock.reader), groups)
    rows = [row for group in groups[:GROUPS_FOR_PARITY] for row in stock.reader.pairs(group.query, group.texts)]
    with torch.inference_mode():
        exact = merged(**{name: torch.from_numpy(array) for name, array in stock.reader.padded(rows).items()}).numpy()
    retrieval, weight = np.array([group.retrieval for group in groups]), np.array([[group.weight] for group in groups])
    losses = [-log_softmax(retrieval + weight * s, axis=1)[:, 0].mean() for s in (before, after)]
    helps = losses[1] < losses[0]
    if not helps:
        shutil.copy(stock.folder / layout.RERANKER_FILE, file)
    return {
        "adapter": "served" if helps else "not served: it did not help on held-out samples",
        "heldOutLoss": {"stock": round(float(losses[0]), 4), "tuned": round(float(losses[1]), 4)},
        "int8Correlation": round(float(np.corrcoef(exact, after.ravel()[: len(exact)])[0, 1]), 4),
    }


def _scores(reranker: Encoder, groups: list[Group]) -> Floats:
    return np.stack([reranker.score(group.query, group.texts) for group in groups])
