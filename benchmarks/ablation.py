"""Adds the model's parts one at a time, through the real runtime, with the gate off until the last."""

import shutil
import tempfile
from pathlib import Path

from teamai_improve.evaluation import systems
from teamai_improve.evaluation.metrics import score
from teamai_improve.inputs.cases import Case
from teamai_improve.pipeline.work import Ticket, Work
from teamai_recall.config.serving import local_model
from teamai_recall.local_model.layout import RERANKER_FILE
from teamai_recall.storage.sealed import MANIFEST


def ablate(repo: Path, run_id: str, questions: list[Case]) -> dict[str, list[float]]:
    """For each step, each question's nDCG@5."""
    work = Work(Ticket(repo=str(repo), run_id=run_id))
    base, tuned = work.run.artifacts["base"], work.run.artifacts["candidate"]
    with tempfile.TemporaryDirectory() as scratch:
        mixed = Path(shutil.copytree(work.store.resolve(tuned), Path(scratch, "bundle")))
        shutil.copy(work.scratch_store.resolve(base) / RERANKER_FILE, mixed)
        (mixed / MANIFEST).unlink()
        no_adapter = work.scratch_store.put(mixed)
    stock, fitted, whole = (
        local_model("ablation", store.resolve(artifact), artifact.digest, work.plan.settings.recall)
        for store, artifact in ((work.scratch_store, base), (work.scratch_store, no_adapter), (work.store, tuned))
    )
    ungated = ("rewrite", "rerank")
    steps = {
        "vectors": stock._replace(tasks=("rewrite",), weights=stock.weights | {"rewrite": 0}),
        "rewrite": stock._replace(tasks=("rewrite",)),
        "stock reranker": stock._replace(tasks=ungated),
        "query map and weights": fitted._replace(tasks=ungated),
        "adapter": whole._replace(tasks=ungated),
        "gate": whole,
    }

    def scores(model) -> list[float]:
        ask = systems.runtime(work.snapshot, model)
        return list(score(questions, [ask(case.query) for case in questions]).utility.values())

    results = {"keyword": scores(None)}
    for name, model in steps.items():
        with systems.on_this_machine(model, work.snapshot):
            results[name] = scores(model)
    return results
