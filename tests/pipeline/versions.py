"""Registered versions whose bundles are only settings files, for tests in which no search reaches them."""

import json
import tempfile
from pathlib import Path

from team_repos import write

from teamai_improve.release.registry import register
from teamai_recall.config.registry import Entry
from teamai_recall.config.settings import Settings
from teamai_recall.config.setup import load_setup
from teamai_recall.storage.stores import open_store

SETTINGS = Settings(artifact_store="store")
TEAM_FILE = "improve:\n  artifactStore: store\n  recall:\n    enabled: true\n"


def entry_for(repo, verdict, name):
    def put(file, content):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, file).write_text(json.dumps(content))
            return open_store("store", str(repo)).put(Path(folder))

    bundle = put("bundle.json", {"formatVersion": 1, "tasks": [], "weights": {}, "name": name})
    report = put("evaluation.json", {"bundleDigest": bundle.digest, "verdict": verdict, "reasons": ["why"]})
    evaluation = {
        "verdict": verdict,
        "reasons": [],
        "goldenHash": "none",
        "cases": 0,
        "comparedWith": [],
        "metrics": {},
    }
    lineage = dict.fromkeys(["createdAt", "recipe", "recipeHash", "datasetHash"], "007")
    return Entry.model_validate(
        lineage
        | {"status": "approved" if verdict == "pass" else "rejected", "runId": str(name), "baseModel": {}, "tasks": []}
        | {"knowledgeRevision": {"HEAD": "1e10"}, "artifact": bundle, "evaluation": evaluation | {"report": report}}
    )


def team_with(repo, *verdicts):
    write(repo, {"teamai.yaml": TEAM_FILE, "docs/a.md": "# Refunds\n"})
    return [register(str(repo), entry_for(repo, verdict, number)) for number, verdict in enumerate(verdicts)]


def serving(repo):
    model = load_setup(repo).model
    return model and model.version
