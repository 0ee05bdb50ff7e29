import pytest

from scripts.check_includes import faults


@pytest.mark.parametrize(
    ("includes", "reason"),
    [
        ({"infiniop/gemm/dense/a.cc": "infiniop/attention/b.h"}, "attention is above gemm"),
        ({"infiniop/gemm/dense/a.cc": "infiniop/ops/add/formula.h"}, "ops is above gemm"),
        ({"infiniop/index/rows/cpu/a.cc": "infiniop/sort/radix/cpu/b.h"}, "a back end of sort is its own"),
        ({"infiniop/ops/add/operator.cc": "infiniop/ops/mul/b.h"}, "belongs in an engine"),
        ({"infiniop/devices/jit/a.cc": "infiniop/devices/nvidia/b.h"}, "names no device"),
        ({"infiniccl/a.cc": "infiniop/core/b.h"}, "share only common/"),
        (
            {"infiniop/sort/a/a.h": "infiniop/sort/b/b.h", "infiniop/sort/b/cpu/b.cc": "infiniop/sort/a/a.h"},
            "each other",
        ),
    ],
)
def test_each_rule(tmp_path, includes, reason):
    for source, included in includes.items():
        (tmp_path / source).parent.mkdir(parents=True)
        (tmp_path / source).write_text(f'#include "common/error.h"\n#include "{included}"\n')
    [fault] = faults(tmp_path)
    assert reason in fault
