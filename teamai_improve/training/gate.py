"""Fits the gate: what a query reads like, and how near the team's notes come to it."""

from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from teamai_improve.samples.sample import Sample
from teamai_recall.local_model.encoders import Floats
from teamai_recall.local_model.vectors import Shelf

LOOSENESS = 30.0
OWN_QUESTIONS_SHARE = 0.5
CLOSENESS_WEIGHT = 25.0
MOST_SILENCED = 0.01
MOST_LET_THROUGH = 0.04
FLOOR_QUANTILE = 0.25


class Gate(NamedTuple):
    intent: Floats
    parameters: Floats
    figures: dict[str, float]


def fit_gate(samples: list[Sample], vectors: Floats, shelf: Shelf, seed: int) -> Gate:
    wanted = np.array([sample.gate == "recall" for sample in samples])
    own = np.array([bool(sample.document_id) for sample in samples])
    closeness = np.array([shelf.closeness(vector) for vector in vectors])
    # Skip cases, and questions from this team and from teams at large, each weigh the same however many there are.
    worth = np.ones(len(samples))
    worth[own] = OWN_QUESTIONS_SHARE * (~wanted).sum() / own.sum()
    worth[wanted & ~own] = (1 - OWN_QUESTIONS_SHARE) * (~wanted).sum() / (wanted & ~own).sum()
    classifier = LogisticRegression(C=LOOSENESS, max_iter=1000)
    folds = StratifiedKFold(5, shuffle=True, random_state=seed)
    unseen = cross_val_predict(
        classifier, vectors, wanted, cv=folds, method="decision_function", params={"sample_weight": worth}
    )
    scores = unseen + CLOSENESS_WEIGHT * closeness
    # Silencing a real question is the worse mistake, so the lower of the two limits holds.
    threshold = min(np.quantile(scores[own], MOST_SILENCED), np.quantile(scores[~wanted], 1 - MOST_LET_THROUGH))
    floor = min(np.quantile(closeness[~wanted], FLOOR_QUANTILE), closeness[own].min())
    classifier.fit(vectors, wanted, sample_weight=worth)
    figures = {
        "silencedQuestions": round(float((scores[own] < threshold).mean()), 3),
        "skipCasesLetThrough": round(float((scores[~wanted] >= threshold).mean()), 3),
    }
    parameters = np.array([CLOSENESS_WEIGHT, classifier.intercept_[0] - threshold, floor], np.float32)
    return Gate(classifier.coef_[0].astype(np.float32), parameters, figures)
