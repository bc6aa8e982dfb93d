"""The integers with one of the listed residues in every modulus, and sets that use them all."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import TypeAlias

from obliq.crt.posterior.budget import over_budget

#: The work of one step of these searches, in the budget's units.
STEP_WORK = 3000

#: A modulus and its residues.
Congruence: TypeAlias = tuple[int, Sequence[int]]


def fold(value: int, modulus: int, mirrored: bool) -> int:
    """The residue of `value`."""
    residue = value % modulus
    return min(residue, modulus - residue) if mirrored else residue


def solve_congruences(
    congruences: Sequence[Congruence], low: int, high: int, mirrored: bool, budget: float
) -> tuple[list[int], int]:
    """The first solution in ``range(low, high)`` of each class, and the period of the classes.

    The moduli, which may share factors, are merged one by one. Once the period passes the span,
    the rest only test.
    """
    solutions, period = [low] if low < high else [], 1
    for modulus, residues in sorted(
        congruences, key=lambda c: math.log(len(c[1])) - math.log(c[0])
    ):
        allowed = {*residues, *(-residue % modulus for residue in residues if mirrored)}
        if period >= high - low:
            solutions = [value for value in solutions if value % modulus in allowed]
            continue
        if (work := len(solutions) * len(allowed) * STEP_WORK) > budget:
            raise over_budget(work / budget)
        factor = math.gcd(period, modulus)
        folds = modulus // factor
        inverse = pow(period // factor, -1, folds)
        merged = (
            value + (residue - value) // factor * inverse % folds * period
            for value in solutions
            for residue in allowed
            if (residue - value) % factor == 0
        )
        solutions, period = [value for value in merged if value < high], period * folds
    return sorted(solutions), period


class Covers:
    """The sets of at most `count` of `values` whose residues include all the listed ones.

    Iterating yields them, some more than once, until the work passes `budget`; `cut` says so.
    """

    def __init__(
        self,
        congruences: Sequence[Congruence],
        values: Sequence[int],
        count: int,
        mirrored: bool,
        budget: float,
    ) -> None:
        self._steps = budget / STEP_WORK / len(congruences)
        if len(values) > self._steps:
            raise over_budget(len(values) / self._steps)
        self.cut, self._count = False, count
        self._wanted = [Counter(residues) for _, residues in congruences]
        self._folds = {
            v: [fold(v, modulus, mirrored) for modulus, _ in congruences] for v in values
        }
        self._having: dict[tuple[int, int], list[int]] = defaultdict(list)
        for value, residues in self._folds.items():
            for key in enumerate(residues):
                self._having[key].append(value)

    def __iter__(self) -> Iterator[tuple[int, ...]]:
        return self._extend((), [wanted.total() for wanted in self._wanted])

    def rivals_of(self, value: int) -> int:
        """The most values, this one included, that lay claim to one of its residues."""
        return max(len(self._having[key]) for key in enumerate(self._folds[value]))

    def _extend(self, chosen: tuple[int, ...], lacking: list[int]) -> Iterator[tuple[int, ...]]:
        """`lacking` counts, per modulus, the residues that `chosen` leave unexplained."""
        if not any(lacking):
            yield tuple(sorted(chosen))
            return
        row = lacking.index(max(lacking))
        unexplained = ((row, residue) for residue in +self._wanted[row])
        for value in self._having[min(unexplained, key=lambda key: len(self._having[key]))]:
            self._steps -= 1
            if self._steps < 0:
                self.cut = True
                return
            pairs = list(zip(self._wanted, self._folds[value], strict=True))
            left = [n - (wanted[r] > 0) for n, (wanted, r) in zip(lacking, pairs, strict=True)]
            if max(left) < self._count - len(chosen):
                for wanted, residue in pairs:
                    wanted[residue] -= 1
                yield from self._extend((*chosen, value), left)
                for wanted, residue in pairs:
                    wanted[residue] += 1
