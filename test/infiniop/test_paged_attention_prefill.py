import random

import pytest
import torch

from support import FLOATS_UP_TO_32, Buffer, each, fails
from support.attention import TOKEN_MAJOR, Paged

CASES = [
    Paged("fresh prompts", (70, 1, 200), (70, 1, 200), heads=(8, 2), sizes=(128, 128)),
    Paged("chunks after a history", (300, 130, 45), (40, 129, 2)),
    Paged("decoding beside a prompt", (500, 90, 33, 700), (1, 90, 1, 1)),
    Paged("a sequence with no new token", (20, 64, 0, 9), (20, 0, 0, 9)),
    Paged("many sequences", tuple(range(3, 60)), tuple(n % 3 + 1 for n in range(3, 60)), heads=(2, 1)),
    Paged("several tiles for each multiprocessor", (420, 0, 130, 20) * 3, (300, 0, 130, 70) * 3, heads=(48, 12)),
    Paged("a short chunk of a long context", (3000,), (20,), heads=(2, 1), block=256),
    Paged("a group of 7", (150, 31), (100, 31), heads=(7, 1), block=8),
    Paged("blocks of 48", (150, 31), (100, 31), block=48),
    Paged("blocks of 12", (150, 31), (100, 31), block=12),
    Paged("token-major caches", (100, 33), (70, 33), order=TOKEN_MAJOR, index_type=torch.int64),
    Paged("padded rows", (100, 33), (70, 33), padding=8, index_type=torch.uint32),
    Paged("off alignment", (100, 33), (70, 33), offset=1),
    Paged("odd sizes", (100, 33), (70, 33), sizes=(51, 37), block=5, padding=1),
    Paged("ALiBi", (400, 33), (70, 33), alibi=True),
    Paged("a negative scale", (400,), (70,), scale=-0.2),
]
HEAD_SIZES = [
    Paged(f"heads of {sizes}", (290, 20), (70, 20), heads=(2, 1), sizes=sizes)
    for sizes in ((80, 80), (192, 128), (192, 192), (256, 256), (576, 512), (64, 576))
]


@each(CASES, FLOATS_UP_TO_32)
def test_matches_pytorch(device, case, dtype):
    case.check(device, dtype)


@each(HEAD_SIZES, [torch.bfloat16, torch.float32])
def test_other_head_sizes(device, case, dtype):
    case.check(device, dtype)


@pytest.mark.parametrize("seed", range(24))
def test_random_batches(main_device, seed):
    """Every other seed decodes."""
    rng = random.Random(seed)
    lengths = tuple(rng.randrange(rng.choice([3, 70, 300, 1200])) for _ in range(rng.choice([1, 3, 6])))
    kv_heads = rng.choice([1, 2, 3])
    case = Paged(
        "",
        lengths,
        tuple(rng.randint(0, min(length + 2, 140)) for length in lengths) if seed % 2 else None,
        heads=(kv_heads * rng.choice([1, 3, 4, 17]), kv_heads),
        sizes=(rng.choice([40, 64]), rng.choice([33, 56, 64])),
        block=rng.choice([1, 8, 16, 24, 256]),
        order=rng.choice([None, TOKEN_MAJOR]),
        padding=rng.choice([0, 0, 3, 8]),
        alibi=rng.random() < 0.3,
    )
    case.check(main_device, rng.choice(FLOATS_UP_TO_32))


def run_on_ones(device, starts, dtype=torch.float32, page=0, length=9):
    cache, out = Buffer.of(torch.ones(1, 1, 16, 8, dtype=dtype)), Buffer.of(torch.zeros(6, 1, 8, dtype=dtype))
    indices = [torch.tensor([[0], [page]]), torch.tensor([9, length]), torch.tensor(starts)]
    device.run(
        "PagedAttentionPrefill",
        [out],
        [Buffer.of(torch.ones(6, 1, 8, dtype=dtype)), cache, cache, *map(Buffer.of, indices), None],
        [1.0],
    )
    return out.read()[:, 0, 0]


def test_rows_of_no_sequence_are_left_alone(device):
    torch.testing.assert_close(run_on_ones(device, [1, 3, 4]), torch.tensor([0.0, 1, 1, 1, 0, 0]))


@each(dtypes=[torch.bfloat16, torch.float32])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"starts": [0, 4, 2]}, "cum_seq_lens_q holds 2"),
        ({"starts": [0, 3, 7]}, "cum_seq_lens_q holds 7; need"),
        ({"starts": [2**40, 0, 6]}, f"cum_seq_lens_q holds {2**40}; need 0 to 6"),
        ({"page": -1}, "block_tables holds -1; need 0 to 0"),
        ({"length": 17}, "seq_lens holds 17; need 0 to 16"),
    ],
    ids=str,
)
def test_an_index_out_of_range(device, dtype, change, message):
    with fails("BAD_PARAM", message):
        run_on_ones(device, dtype=dtype, **{"starts": [0, 3, 6]} | change)


@pytest.mark.tuned
@each(dtypes=[torch.bfloat16, torch.float32])
@pytest.mark.parametrize(("starts", "message"), [([0, 4, 2], "2; need 4 to 6"), ([0, 3, 7], "7; need 3 to 6")], ids=str)
def test_the_range_of_an_offset_starts_at_the_one_before(device, dtype, starts, message):
    with fails("BAD_PARAM", f"cum_seq_lens_q holds {message}"):
        run_on_ones(device, starts, dtype)
