import pytest
import torch

from scripts.capi import Layout
from support import FLOATS_UP_TO_32, each, fails
from support.attention import TOKEN_MAJOR, Paged

CASES = [
    Paged("a ragged batch", (1, 16, 17, 300, 64, 129), heads=(8, 2), sizes=(128, 128)),
    Paged("one long context", (9000,), heads=(4, 1), block=256),
    Paged("long and short together", (3, 2500, 70, 0, 900)),
    Paged("many short sequences", tuple(range(1, 150, 2)), heads=(2, 1)),
    Paged("unused rows", (0, -5, 40)),
    Paged("no grouping", (50, 7), heads=(3, 3), block=8),
    Paged("a group of 7", (200, 31), heads=(14, 2)),
    Paged("a group of 40", (300, 31), heads=(40, 1)),
    Paged("token-major caches", (100, 33), order=TOKEN_MAJOR, index_type=torch.int64),
    Paged("padded rows", (100, 33), padding=8, index_type=torch.uint32),
    Paged("off alignment", (100, 33), offset=1),
    Paged("odd sizes", (100, 33), sizes=(51, 37), block=5, padding=1),
    Paged("ALiBi", (700, 33), alibi=True),
    Paged("a sharp softmax", (400,), scale=3.0),
    Paged("a negative scale", (400,), scale=-0.2),
]
HEAD_SIZES = [
    Paged("heads of 192 and 128", (150, 20), sizes=(192, 128)),
    Paged("heads of 256", (150, 20), sizes=(256, 256)),
    Paged("latent attention", (150, 20), heads=(16, 1), sizes=(576, 512)),
    Paged("latent attention with many heads", (70, 20), heads=(72, 1), sizes=(576, 512)),
    Paged("values of 576", (150, 20), heads=(4, 2), sizes=(576, 576)),
]


@each(CASES, FLOATS_UP_TO_32)
def test_matches_pytorch(device, case, dtype):
    case.check(device, dtype)


@each(HEAD_SIZES, [torch.bfloat16, torch.float32])
def test_large_heads(device, case, dtype):
    case.check(device, dtype)


def layouts(table_width=4, heads=4, size=64, cache_strides=None):
    q, cache = Layout(torch.float16, (2, heads, size)), Layout(torch.float16, (9, 2, 16, size), cache_strides)
    return q, q, cache, cache, Layout(torch.int32, (2, table_width)), Layout(torch.int32, (2,)), None


@pytest.mark.parametrize("least", [pytest.param(4, marks=pytest.mark.tuned), 1024])
def test_the_workspace_does_not_grow_with_the_table(main_device, least):
    """The decomposition needs less for a table that is narrower than its tiles."""
    narrow, wide = (main_device.create("PagedAttention", *layouts(width), 1.0) for width in (least, 1 << 20))
    assert narrow.workspace_size == wide.workspace_size


@pytest.mark.tuned
@pytest.mark.parametrize(("sequences", "queries"), [(1, 64), (3, 500), (300, 700)])
def test_nor_does_that_of_a_prefill(main_device, sequences, queries):
    q, cache = Layout(torch.bfloat16, (queries, 8, 64)), Layout(torch.bfloat16, (9, 2, 16, 64))
    lists = Layout(torch.int32, (sequences,)), Layout(torch.int32, (sequences + 1,))
    narrow, wide = (
        main_device.create("PagedAttentionPrefill", q, q, cache, cache, table, *lists, None, 1.0)
        for table in (Layout(torch.int32, (sequences, width)) for width in (16, 4096))
    )
    assert narrow.workspace_size == wide.workspace_size


def test_says_what_is_wrong(main_device):
    with fails("BAD_TENSOR_SHAPE", "q has 5 heads, which is not a multiple of the 2 of k_cache"):
        main_device.create("PagedAttention", *layouts(heads=5), 1.0)
    with fails("BAD_TENSOR_SHAPE", "k_cache has heads of size 640; need 1 to 576"):
        main_device.create("PagedAttention", *layouts(size=640), 1.0)
    with fails("BAD_TENSOR_STRIDES", "k_cache has the strides", "need a last stride of 1"):
        main_device.create("PagedAttention", *layouts(cache_strides=(2048, 1024, 1, 16)), 1.0)
    with fails("BAD_PARAM", "scale is nan"):
        main_device.create("PagedAttention", *layouts(), float("nan"))
