"""Fails each allocation of each operator in turn. Needs the failing_new library preloaded, and a device's number."""

import ctypes
import itertools
import re
import sys

from scripts import capi
from support.devices import Device
from support.samples import OPERATORS, trial_of
from support.trials import Refused, assert_alike

fail_allocation = ctypes.CDLL(None).failAllocation
fail_allocation.argtypes, fail_allocation.restype = [ctypes.c_long], ctypes.c_bool


def until_it_succeeds(step):
    """Returns the number of failures. A step may also get by without the memory."""
    for nth in itertools.count(1):
        fail_allocation(nth)
        try:
            step()
        except (Refused, capi.InfiniError) as error:
            if fail_allocation(0) or not re.match("INTERNAL_ERROR: .*(memory|ALLOC)", str(error)):
                raise
        else:
            fail_allocation(0)
            return nth - 1
    return None


def main():
    kind = int(sys.argv[1])
    device, failures = Device("tested", kind), []
    assert device.handle
    failures.append(until_it_succeeds(lambda: capi.Handle(kind).destroy()))
    for name in OPERATORS:
        print(name, flush=True)
        trial = trial_of(name)
        want = trial.outcome(device)
        with trial.created(device, lambda create: failures.append(until_it_succeeds(create))):
            pass
        assert_alike(trial.outcome(device, around=lambda launch, _: until_it_succeeds(lambda: launch(None))), want)
    assert min(failures) > 0


main()
