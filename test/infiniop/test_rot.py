from support import each
from support.blas import UPDATES, check_rotation, pair, scalar
from support.reduction import USUAL


@each(UPDATES, USUAL)
def test_matches_pytorch(main_device, case, dtype):
    scalars = [scalar(dtype, 0.75), scalar(dtype, 0.375, (1,))]
    check_rotation(main_device, "Rot", *pair(case, dtype), scalars, [(0.75, 0.375), (-0.375, 0.75)])
