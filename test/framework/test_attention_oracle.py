"""The reference for attention must be able to fail."""

import pytest
import torch

from support import FLOATS_UP_TO_32, each
from support.attention import assert_attends, boundary_keys, plant_dominant_keys


def test_boundaries_are_those_of_pages_and_of_tiles():
    assert boundary_keys(35, page=12) == [0, 11, 12, 15, 16, 23, 24, 31, 32, 34]


@each([(1500, 16, 2, 64), (1500, 12, 1, 64), (9000, 256, 4, 64), (600, 64, 2, 576)], FLOATS_UP_TO_32)
def test_rejects_a_result_that_lacks_one_boundary_key(case, dtype):
    keys, page, group, size = case
    q, (k, v) = torch.randn(group, 1, size).to(dtype), torch.randn(2, 1, keys, size).to(dtype)
    v = k[..., :512] if size == 576 else v  # Latent attention
    plant_dominant_keys(q, k, v, 0.125, page)
    scores = 0.125 * q.double() @ k.double().mT

    assert_attends((scores.softmax(-1) @ v.double()).to(dtype), q, k, v, 0.125)
    planted = boundary_keys(keys, page)
    for dropped in [*planted[:: len(planted) // 8], planted[-1]]:
        weights = scores.index_fill(-1, torch.tensor(dropped), -torch.inf).softmax(-1)
        with pytest.raises(AssertionError, match="elements are wrong"):
            assert_attends((weights @ v.double()).to(dtype), q, k, v, 0.125)
