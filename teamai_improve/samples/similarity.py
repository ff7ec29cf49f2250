"""Finds queries that are nearly the same."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from teamai_recall.index.terms import query_terms

NEAR_DUPLICATE = 0.7
"""The share of their terms that two queries must have in common."""
ROWS_AT_ONCE = 2000


def near_duplicates(these: Sequence[str], those: Sequence[str]) -> list[tuple[int, int]]:
    if not (these and those):
        return []
    # A greeting can be all stop words, and then its letters stand for it.
    vectorizer = CountVectorizer(
        analyzer=lambda text: query_terms(text) or ["".join(filter(str.isalnum, text.lower()))]
    )
    terms = vectorizer.fit_transform([*these, *those])
    sizes = np.asarray(terms.sum(axis=1)).ravel()
    pairs: list[tuple[int, int]] = []
    for start in range(0, len(these), ROWS_AT_ONCE):
        shared = sparse.coo_matrix(terms[start : min(start + ROWS_AT_ONCE, len(these))] @ terms[len(these) :].T)
        close = shared.data >= NEAR_DUPLICATE * (
            sizes[start + shared.row] + sizes[len(these) + shared.col] - shared.data
        )
        pairs += zip((start + shared.row[close]).tolist(), shared.col[close].tolist(), strict=True)
    return pairs


def groups_of(queries: Sequence[str]) -> list[int]:
    """For each query, a number that it shares with its near-duplicates, and with theirs."""
    rows, columns = zip(*near_duplicates(queries, queries), strict=True)
    links = sparse.coo_matrix((np.ones(len(rows)), (rows, columns)), shape=(len(queries), len(queries)))
    groups: list[int] = sparse.csgraph.connected_components(links, directed=False)[1].tolist()
    return groups
