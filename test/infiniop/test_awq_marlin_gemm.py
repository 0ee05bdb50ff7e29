import pytest

from support import HALVES, each
from support.marlin import Product, check_product

CASES = [
    Product("few rows", 3, 256, 192, padding=8),
    Product("many rows", 120, 256, 128, zeros=True, padding=8),
    Product("several tiles of columns when decomposed", 2, 16384, 128, zeros=True),
]


@each(CASES, HALVES)
@pytest.mark.parametrize("has_bias", [False, True])
def test_matches_pytorch(main_device, case, dtype, has_bias):
    check_product(main_device, "AwqMarlinGemm", case, dtype, has_bias)
