import pytest

from support import HALVES, Buffer, assert_within_ulps, each
from support.sparse import PAGES


@each(PAGES, HALVES)
@pytest.mark.parametrize("last_only", [0, 1])
def test_matches_pytorch(main_device, case, dtype, last_only):
    inputs, caches, slots = case.build(dtype)
    want = case.means(caches, slots, last_only)
    outputs = [Buffer(dtype, want.shape[1:]) for _ in range(2)]
    main_device.run("NsaCompressPagedCache", outputs, inputs, [case.block, last_only])
    for got, means in zip(outputs, want, strict=True):
        assert_within_ulps(got, means, 4, scale=1)
