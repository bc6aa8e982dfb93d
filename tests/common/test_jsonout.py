import json
import math
from dataclasses import dataclass, field

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from obliq.common.jsonout import to_json


@dataclass(frozen=True)
class Answer:
    values: np.ndarray
    exact: int
    names: frozenset
    samples: str = field(default="kept for the plot", repr=False)


@given(st.lists(st.floats()), st.integers(-(2**200), 2**200), st.frozensets(st.text()))
def test_a_result_comes_back_whole(values, exact, names):
    stored = json.loads(to_json(Answer(np.array(values), exact, names)))
    assert stored.pop("obliq_version")
    assert stored == {
        "values": [x if math.isfinite(x) else None for x in values],
        "exact": exact,
        "names": sorted(names),
        "format_version": 1,
    }
