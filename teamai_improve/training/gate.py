"""Fits the gate: what a query reads like, and how near the team's notes come to it."""

import numpy as np
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.svm import SVC

from teamai_improve.sample import Sample
from teamai_recall.local_model.encoders import Floats
from teamai_recall.local_model.tuning import Gate
from teamai_recall.local_model.vectors import Shelf

LOOSENESS = 3.0
SHARPNESS = 3.0
CLOSENESS_WEIGHT = 3.0
OWN_QUESTIONS_SHARE = 0.6
SILENCED = 0.01
SEEDS_STOPPED = (0.86, 0.92)
"""The least and the most. The seeds are written to be hard, so real skip cases are stopped more often than they."""
FLOOR_QUANTILE = 0.25


def fit_gate(samples: list[Sample], vectors: Floats, shelf: Shelf, seed: int) -> tuple[Gate, dict[str, float]]:
    wanted = np.array([sample.gate == "recall" for sample in samples])
    own = np.array([bool(sample.document_id) for sample in samples])
    closeness = np.concatenate([(part @ shelf.rows.T).max(axis=1) for part in np.array_split(vectors, 20)])
    # Skip cases weigh as much as questions, however many of each there are.
    worth = np.ones(len(samples))
    worth[own] = OWN_QUESTIONS_SHARE * (~wanted).sum() / own.sum()
    worth[wanted & ~own] = (1 - OWN_QUESTIONS_SHARE) * (~wanted).sum() / (wanted & ~own).sum()
    classifier = SVC(C=LOOSENESS, gamma=SHARPNESS)
    folds = StratifiedKFold(5, shuffle=True, random_state=seed)
    unseen = cross_val_predict(
        classifier, vectors, wanted, cv=folds, method="decision_function", params={"sample_weight": worth}
    )
    scores = unseen + CLOSENESS_WEIGHT * closeness
    threshold = np.clip(np.quantile(scores[own], SILENCED), *np.quantile(scores[~wanted], SEEDS_STOPPED))
    floor = min(np.quantile(closeness[~wanted], FLOOR_QUANTILE), closeness[own].min())
    classifier.fit(vectors, wanted, sample_weight=worth)
    constants = [SHARPNESS, CLOSENESS_WEIGHT, classifier.intercept_[0] - threshold, floor]
    gate = Gate(
        vectors[classifier.support_], classifier.dual_coef_[0].astype(np.float32), np.array(constants, np.float32)
    )
    return gate, {
        "samplesSilenced": round(float((scores[own] < threshold).mean()), 3),
        "seedsLetThrough": round(float((scores[~wanted] >= threshold).mean()), 3),
    }
