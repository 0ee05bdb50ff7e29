import math

import torch

from support import assert_within_ulps, each
from support.blas import run, scalar
from support.reduction import USUAL

KEPT, G = 7, 4096
CASES = {  # (d1, d2, x1, y1), and then the new (d1, d2, x1) and param
    "d1 is negative": ((-1, 2, 3, 4), (0, 0, 0), (-1, 0, 0, 0, 0)),
    "nothing to zero": ((1, 2, 3, 0), (1, 2, 3), (-2, KEPT, KEPT, KEPT, KEPT)),
    "x leads": ((2, 1, 3, -1), (36 / 19, 18 / 19, 19 / 6), (0, KEPT, 1 / 3, -1 / 6, KEPT)),
    "y leads": ((1, 2, -1, 3), (36 / 19, 18 / 19, 19 / 6), (1, -1 / 6, KEPT, KEPT, -1 / 3)),
    "x1 is 0": ((1, 2, 0, 3), (2, 1, 3), (1, 0, KEPT, KEPT, 0)),
    "no real rotation": ((1, -2, 1, 3), (0, 0, 0), (-1, 0, 0, 0, 0)),
    "a small d1": ((G**-4, G**-4, 1, 1), (G**-4 / 2 * G**4, 0.5, 2 / G**2), (-1, G**-2, -(G**-2), G**-2, G**-2)),
    "a large d1": ((G**3, 1, 1, 1), (G / (1 + G**-3), 1 / (1 + G**-3), G + G**-2), (-1, G, -1, G**-2, 1)),
    "an infinite weight": ((math.inf, 1, 1, 1), (math.inf, 1, 1), (0, KEPT, -1, 0, KEPT)),
}


@each(CASES, [*USUAL, torch.float64])
def test_each_case(main_device, case, dtype):
    given, scalars, entries = CASES[case]
    d1, d2, x1, y1 = (scalar(dtype, value, (1,)) for value in given)
    param = scalar(dtype, KEPT, (5,))
    run(main_device, "Rotmg", [d1, d2, x1, y1, param], [d1, d2, x1, param])
    got = torch.cat([t.read() for t in (d1, d2, x1, param)])
    assert_within_ulps(got, torch.tensor(scalars + entries, dtype=torch.float64), 2 if dtype == torch.float64 else 0.5)
