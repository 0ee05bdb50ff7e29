from support import REAL_TYPES, each
from support.elementwise import OUTPUT_LAYOUTS, check_constant


@each(OUTPUT_LAYOUTS, REAL_TYPES)
def test_sets_the_elements_and_not_the_padding(device, case, dtype):
    check_constant(device, "Zeros", 0, case, dtype)
