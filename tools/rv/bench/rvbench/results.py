# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
"""From samples to figures and verdicts."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from .measure import Bench
from .profile import Profile
from .rows import NEAR, OWN, PEER, Row, Target


def _quantile(ordered: Sequence[float], fraction: float) -> float:
    """Always a sample: between two plateaus, interpolating would invent a value."""
    return ordered[int(fraction * len(ordered))]


@dataclass(frozen=True)
class Figure:
    value: float
    first_quartile: float
    third_quartile: float
    samples: list[float]


@dataclass
class Result:
    row: Row
    # By subject.  None: the run ended without a sample, as when a QP is never repaired.
    figures: dict[str, Figure | None]
    profile: Profile | None
    # Why the peer's guest failed.  It has a figure only if its client succeeded all the same.
    peer_fault: str | None
    # What the target bounds, if all that it needs was measured.
    judged: float | None = None

    def value(self, subject: str = OWN) -> float | None:
        figure = self.figures.get(subject)
        return figure.value if figure else None

    def ratio(self, subject: str) -> float | None:
        return _divide(self.value(), self.value(subject))

    @property
    def target(self) -> Target | None:
        """The row's, or nearness to its floor if that alone is within reach."""
        target = self.row.target
        if not (target and target.floor and target.over):
            return target
        own, floor = (_divide(self.value(s), self.value(target.over)) for s in (OWN, target.floor))
        beyond_reach = own and floor and min(own, floor) > target.bound
        return Target(NEAR, target.floor) if beyond_reach else target

    @property
    def met(self) -> bool | None:
        target = self.target
        if target and self.value() is None:
            return False
        if not target or self.judged is None:
            return None
        return self.judged >= target.bound if target.at_least else self.judged <= target.bound

    def as_json(self) -> dict[str, object]:
        row = self.row
        return {
            "name": row.name,
            "title": row.title,
            "unit": row.unit,
            "quantile": row.quantile,
            "figures": {who: asdict(f) if f else None for who, f in self.figures.items()},
            "peer_fault": self.peer_fault,
            "target": asdict(row.target) if row.target else None,
            "judged_by": asdict(self.target) if self.target else None,
            "judged": self.judged,
            "met": self.met,
            "profile": asdict(self.profile) if self.profile else None,
        }


def _divide(above: float | None, below: float | None) -> float | None:
    return above / below if above is not None and below and below > 0 else None


def _figure(samples: list[float], quantile: float) -> Figure | None:
    if not samples:
        return None
    ordered = sorted(samples)
    value, low, high = (_quantile(ordered, fraction) for fraction in (quantile, 0.25, 0.75))
    return Figure(value, low, high, ordered)


def evaluate(bench: Bench, rows: Sequence[Row]) -> dict[str, Result]:
    results = {}
    for row in rows:
        figures = {
            subject: _figure(samples, row.quantile)
            for (run, subject, series), samples in bench.samples.items()
            if (run, series) == (row.run.over(subject), row.series)
        }
        fault = bench.peer_faults.get(row.run.over(PEER))
        results[row.name] = result = Result(row, figures, bench.profiles.get(row.name), fault)
        over = result.target.over if result.target else None
        if over in results:
            result.judged = _divide(result.value(), results[over].value())
        elif row.target:
            result.judged = result.ratio(over) if over else result.value()
    return results
