import pytest

from support.devices import captured
from support.samples import OPERATORS, trial_of
from support.trials import RETURN_ARRAYS, assert_alike


@pytest.mark.parametrize("name", sorted({*OPERATORS} - RETURN_ARRAYS))
def test_the_first_run_is_captured_and_replayed_on_new_data(gpu, name):
    trial = trial_of(name)

    def capture_and_replay(launch, place):
        with captured(launch) as replay:
            for seed in (100, 200):
                place(trial.buffers(seed))
                replay()

    assert_alike(trial.outcome(gpu, around=capture_and_replay), trial.outcome(gpu, seed=200))
