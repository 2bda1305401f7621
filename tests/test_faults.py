"""The table of planted faults fits the code, and `cgra-map` catches a few of them for real."""

import pytest
from faults import changed_code, judge
from planted_faults import FAULTS, STAGES
from support import needs_compiler


def test_every_fault_still_applies():
    assert len({fault.name for fault in FAULTS}) == len(FAULTS) >= 40
    for fault in FAULTS:
        assert changed_code(fault)


@needs_compiler
@pytest.mark.parametrize("stage", STAGES)
def test_the_first_fault_of_each_stage_is_caught(gemv, stage):  # the fixture loads the search before the fork
    verdict, message = judge(STAGES[stage][0])
    assert verdict == "caught", message
