"""A design in words."""

import math

from obliq.common.checks import Floats
from obliq.common.summary import Listing, Summary
from obliq.crt.planning.prediction import TARGET
from obliq.crt.planning.result import Design, PaperBounds


def summarize(design: Design) -> Summary:
    """The verdict, the figures, the paper's bounds, and any other proposals."""
    listings = [Listing(("figure", "value"), _figures(design))]
    if design.paper:
        rows = _paper_figures(design.paper)
        listings.append(Listing(("figure", "value"), rows, "The paper's bounds"))
    if design.alternatives:
        columns = ("moduli", "success", "margin", "noise limit", "unambiguous span")
        rows = [_proposal(one) for one in (design, *design.alternatives)]
        listings.append(Listing(columns, rows, "The best sets found"))
    notes = []
    if design.predicted is not None and design.success != design.predicted:
        notes.append("The formula and the simulation differ, so the simulated share is the answer.")
    return Summary(_headline(design), listings, doubts=design.doubts, notes=notes)


def _headline(design: Design) -> str:
    numbers = "one number" if design.count == 1 else f"{design.count} numbers"
    task = f"{numbers} from {design.span[0]:.10g} to {design.span[1]:.10g}"
    subject = f"Moduli {_listed(design.moduli)}"
    if design.success != design.predicted:
        return f"{subject}, for {task}: expect to find {_simulated(design)}."
    if design.success is not None:
        return f"{subject}, for {task}: expect to find {_percent(design.success)}."
    return f"{subject}, for {task}: the noise margin is {design.margin:.4g}."


def _figures(design: Design) -> list[tuple[str, ...]]:
    at_least = "at least " if design.count > 1 and design.unambiguous_span < math.inf else ""
    rows: list[tuple[str, ...]] = [
        ("period", _length(design.period)),
        ("unambiguous span", at_least + _length(design.unambiguous_span)),
        ("noise margin (worst error)", f"{design.margin:.4g}"),
        (f"noise limit (sigma for {TARGET:.0%})", _levels(design.noise_limit)),
    ]
    if design.std is not None:
        rows.append(("standard error of a value", f"{design.std:.3g}"))
    if design.predicted is not None:
        rows.append(("found, by formula", _percent(design.predicted)))
    if design.trials:
        rows.append((f"found, in {design.trials:,} trials", _simulated(design)))
    return rows


def _simulated(design: Design) -> str:
    assert design.interval
    return f"{design.simulated:.1%} ({design.interval[0]:.1%} to {design.interval[1]:.1%})"


def _paper_figures(paper: PaperBounds) -> list[tuple[str, ...]]:
    reach = "" if paper.covers_span else ", on a shorter span"
    rows: list[tuple[str, ...]] = [
        ("common factor", f"{paper.factor:.10g}"),
        ("guaranteed if errors span under", f"{paper.error_span:.4g}{reach}"),
    ]
    if paper.equation_3 is not None and paper.equation_4 is not None:
        rows.append(("chance of that (equation 3)", _percent(paper.equation_3)))
        rows.append(("at most (equation 4)", _percent(paper.equation_4)))
    if paper.voters:
        rows += [
            ("disjoint subsets that vote", str(paper.voters)),
            ("a subset is right, simulated", f"{paper.voter_success:.1%}"),
            ("most are, at least (Lemma 4)", f"{paper.lemma_4:.1%}"),
            ("most are, simulated", f"{paper.majority:.1%}"),
        ]
    return rows


def _proposal(design: Design) -> tuple[str, ...]:
    success = "unknown" if design.predicted is None else _percent(design.predicted)
    return (
        _listed(design.moduli),
        success if design.success == design.predicted else _simulated(design),
        f"{design.margin:.4g}",
        _levels(design.noise_limit),
        _length(design.unambiguous_span),
    )


def _listed(moduli: Floats) -> str:
    return " ".join(f"{modulus:.10g}" for modulus in moduli)


def _length(length: float) -> str:
    return "unlimited" if length == math.inf else f"{length:.10g}"


def _levels(sigma: Floats | None) -> str:
    if sigma is None:
        return "none"
    return " to ".join(dict.fromkeys([f"{sigma.min():.3g}", f"{sigma.max():.3g}"]))


def _percent(share: float) -> str:
    """With the digits that tell a share near 1 from 1."""
    if share > 1 - 1e-6:
        return "over 99.9999%"
    if share < 1e-3:
        return "under 0.1%"
    return f"{share:.{max(1, math.floor(-math.log10(1 - share)) - 1) + (share > 0.99)}%}"
