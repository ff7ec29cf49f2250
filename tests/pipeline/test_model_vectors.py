import numpy as np
import pytest

from teamai_recall.local_model.encoders import unit
from teamai_recall.local_model.vectors import Shelf, pack
from teamai_recall.protocol import Evidence

EAST, NORTH, UP = np.eye(3, dtype=np.float32)
SHELF = Shelf({1: pack(np.stack([NORTH, EAST])), 2: pack(np.stack([UP])), 3: pack(np.stack([EAST]))}, [1, 2])


def test_a_note_is_as_near_as_its_best_passage_and_its_mean():
    first, second = SHELF.neighbours(EAST, [], {})
    assert first == pytest.approx((1, 1, 1.0, unit(NORTH + EAST) @ EAST))
    assert second == (2, 0, 0, 0)


def test_a_passage_past_those_on_the_shelf_counts_once_it_is_embedded():
    deep = Evidence(key=2, passage=7, coverage=1)
    assert SHELF.lacks(deep) and not SHELF.lacks(Evidence(1, 1, 1))
    assert SHELF.neighbours(unit(EAST - NORTH), [deep], {2: unit(EAST - NORTH)})[0][:3] == pytest.approx((2, 7, 1))
