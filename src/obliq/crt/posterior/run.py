"""The search, and if need be the sampling, of sets of values at one setting."""

import numpy as np

from obliq.common.checks import Floats, Seed, generator
from obliq.crt.kernels.matching import empty_matching, load
from obliq.crt.kernels.model import Model
from obliq.crt.kernels.records import Records, empty_records
from obliq.crt.kernels.sampling import sample
from obliq.crt.kernels.search import search
from obliq.crt.posterior.budget import over_budget
from obliq.crt.posterior.grid import find_cells
from obliq.crt.posterior.setting import Setting

# The chain's length runs from the least to the most as the doubt rises to a quarter.
_LEAST_SWEEPS, _MOST_SWEEPS = 24, 160
_MOST_REGROWN = 5


class Run:
    """A search at `setting`, which begins with the values `start`.

    Attributes
    ----------
    found
        The sets that it found, with repeats.
    doubt
        Roughly, the probability that the best of them is wrong in some value.
    """

    def __init__(self, model: Model, setting: Setting, start: Floats, budget: float) -> None:
        self.model, self.setting, self._budget = model, setting, budget
        self.state = empty_matching(model)
        slots = len(model.arrival)
        self.found, self.doubt = empty_records(0, slots), 0.0
        if not (slots and model.table.size):
            return
        self._cells = cells = find_cells(model, setting.miss, budget)
        if not len(cells.centers):
            return
        # Of lifting every value once and putting it back.
        self._sweep_work = slots * (cells.cost.size / 4 + 16 * model.table.size * slots)
        if 4 * self._sweep_work > budget:
            raise over_budget(4 * self._sweep_work / budget)
        found = empty_records(min(8 * slots + 32, int(budget / self._sweep_work / 4)), slots)
        size, self.doubt = search(model, cells, cells.alone.argsort(), self.state, start, found)
        self.found = Records(found.values[:size], found.std[:size], found.facts[:size])

    def sample(self, start: Floats, doubt: float, seed: Seed) -> Records:
        """Draws from the posterior by a chain from the values `start`; more with more `doubt`."""
        slots, rng = len(self.model.arrival), generator(seed)
        wanted = _LEAST_SWEEPS + (_MOST_SWEEPS - _LEAST_SWEEPS) * min(4 * doubt, 1)
        sweeps = max(int(min(wanted, self._budget / self._sweep_work / 20)), 2)
        # A sweep redraws each slot alone, then some random groups of slots together.
        groups, widest = (slots + 1) // 3, min(slots, _MOST_REGROWN)
        moves = np.full((sweeps, slots + groups, widest), -1)
        moves[:, :slots, 0] = np.arange(slots)
        if groups:
            sizes = rng.integers(2, widest, (sweeps, groups, 1), endpoint=True)
            shuffled = rng.random((sweeps, groups, slots)).argsort()[..., :widest]
            moves[:, slots:] = np.where(np.arange(widest) < sizes, shuffled, -1)
        draws = rng.random((sweeps, slots + groups, widest + 1))
        samples = empty_records(sweeps, slots)
        load(self.model, self.state, start)
        scratch = empty_matching(self.model)
        sample(self.model, self._cells, self.state, scratch, moves, draws, samples)
        return samples
