"""The wheel's test builds what this script lays out."""

import pytest

from scripts import new_operator


@pytest.mark.parametrize("name", ["relu", "rms_norm", "rmsnorm", "layer_norm_from_axis", "exp", "huber_loss", "where"])
def test_a_name_in_use_is_refused(name):
    assert new_operator.is_taken(name)


def test_a_new_operator_lists_itself():
    assert not new_operator.is_taken("soft_step")
    assert "OPERATOR(SoftStep, " in new_operator.files_for("soft_step")["src/infiniop/ops/soft_step/operator.cc"]
