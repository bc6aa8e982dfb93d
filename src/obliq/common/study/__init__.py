"""Monte Carlo studies: how one is declared, and its results."""

from obliq.common.study.definition import Outcome, Setting, Study
from obliq.common.study.results import Average, Estimate, Results

__all__ = ["Average", "Estimate", "Outcome", "Results", "Setting", "Study"]
