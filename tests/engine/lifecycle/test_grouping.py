from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from memsys.lifecycle.pairs.blocking import Blocks
from memsys.lifecycle.topics import average_linkage


def test_look_alikes_give_a_linear_number_of_pairs():
    blocks = Blocks()
    blocks.add(0, "Service svc-7 listens on port 1", 0, is_wanted=False)
    for key in range(1, 2001):
        blocks.add(key, f"Service svc-{key} listens on port 80", key, is_wanted=True)
    pairs = blocks.pairs()
    assert (7, 0) in pairs and len(pairs) == 2000


@given(st.integers(0, 1000), st.integers(1, 14), st.floats(-0.5, 1))
def test_average_linkage_agrees_with_joining_the_closest_groups(seed, count, floor):
    vectors = np.random.default_rng(seed).normal(size=(count, 3))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = vectors @ vectors.T
    groups = [[place] for place in range(count)]
    while len(groups) > 1:
        mean, one, other = max(
            (cosines[np.ix_(a, b)].mean(), a, b) for a, b in combinations(groups, 2)
        )
        if mean < floor:
            break
        groups = [group for group in groups if group not in (one, other)] + [one + other]
    assert sorted(map(sorted, average_linkage(cosines, floor))) == sorted(map(sorted, groups))
