"""A column's terms beyond its own: a curve, steps, levels, a cycle, an indicator or a pair."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from bayesrank._support.arrays import Array
from bayesrank.terms.encoding import indicators
from bayesrank.terms.splines import bumps


@dataclass(frozen=True, kw_only=True)
class Term:
    """Some columns of the design, made from those of the table, for fitted and new rows alike.

    They count towards the features of `columns`. The fields after `odds` say where they stand in a
    model, so `Assembly` gives a copy that has them.
    """

    kind: ClassVar[str]
    #: Whether its column's coefficient is the effect beside it, even if nobody asked for it.
    is_held_fixed: ClassVar[bool] = False
    #: Whether it is what its feature's first part leaves over, and so is expected to be nothing.
    is_remainder: ClassVar[bool] = False
    #: Whether its terms are zero or one.
    is_indicator: ClassVar[bool] = False
    #: Whether the data chose these terms. If not, they were asked for.
    is_chosen: bool = False
    #: Below one if the search left it in doubt. This scales its prior variance, so that it fades
    #: out towards the edge of the model.
    support: float = 1.0
    odds: float = 1.0  # of a large effect, before the data and relative to an ordinary feature's
    terms: list[int] = field(default_factory=list)  # their numbers
    #: The centred terms `beside`, times this (beside, term) matrix, are subtracted from them. So
    #: the columns' own coefficients stay their average effects.
    projection: list[list[float]] = field(default_factory=list)
    beside: list[int] = field(default_factory=list)

    @property
    def is_doubtful(self) -> bool:
        """If so, it is there only so that intervals allow for it, and readers are not shown it."""
        return self.support < 1

    @property
    def is_unasked(self) -> bool:
        """If so it comes after the other terms, and its feature keeps a coefficient of its own."""
        return self.is_chosen or self.is_held_fixed

    @property
    def word(self) -> str:
        """What a reader is told was added."""
        return self.kind

    @property
    def columns(self) -> list[int]:
        raise NotImplementedError


@dataclass(frozen=True)
class OfColumn(Term, ABC):
    column: int

    @property
    def columns(self) -> list[int]:
        return [self.column]

    @property
    @abstractmethod
    def labels(self) -> list[str]:
        """What each term has in brackets after the column's name."""

    @abstractmethod
    def at(self, values: Array, given: Mapping[int, Array]) -> Array:
        """(row, term). `given` has the values from before imputation, by column."""

    def coded(self, values: Array) -> tuple[Array, Array] | None:
        """If it sorts rows into a few classes: each row's code, and the (code, term)."""
        return None


@dataclass(frozen=True)
class Curve(OfColumn):
    """A natural cubic spline. With a `pole`, also the logarithm of the distance from that."""

    kind = "curve"
    knots: list[float]
    pole: float | None = None
    first_knot: int = 1  # the number in its name, which is higher if it refines another curve

    @property
    def labels(self) -> list[str]:
        knots = [f"knot {self.first_knot + k}" for k in range(len(self.knots) - 2)]
        return knots if self.pole is None else [*knots, "log"]

    def at(self, values: Array, given: Mapping[int, Array]) -> Array:
        heights = bumps(np.array(self.knots), values)
        if self.pole is None:
            return heights
        low, high = self.knots[0] - self.pole, self.pole - self.knots[-1]
        # Close to the pole, the logarithm stays level.
        distances = values - self.pole if low > 0 else self.pole - values
        return np.column_stack([heights, np.log(np.maximum(distances, max(low, high) / 4))])


@dataclass(frozen=True)
class Logarithm(Curve):
    """It takes the line's place as its feature's first part, and its own part has the remainder."""

    is_remainder = True


@dataclass(frozen=True)
class Steps(OfColumn):
    """Whether the value is above each edge. They take no part in pairs."""

    kind = "steps"
    is_indicator = True
    edges: list[float]

    @property
    def labels(self) -> list[str]:
        return [f"step at {edge:.10g}" for edge in self.edges]

    def at(self, values: Array, given: Mapping[int, Array]) -> Array:
        return np.less.outer(self.edges, values).T.astype(float)

    def coded(self, values: Array) -> tuple[Array, Array]:
        return np.searchsorted(self.edges, values), np.tri(len(self.edges) + 1, len(self.edges), -1)


@dataclass(frozen=True)
class Levels(OfColumn):
    """The first value is the reference. A value that is not among them counts as the nearest."""

    kind = "levels"
    is_indicator = True
    values: list[float]

    @property
    def reference(self) -> str:
        return f"{self.values[0]:.15g}"

    @property
    def labels(self) -> list[str]:
        return [f"{value:.15g}" for value in self.values[1:]]

    def at(self, values: Array, given: Mapping[int, Array]) -> Array:
        return indicators(self._codes(values), len(self.values))

    def coded(self, values: Array) -> tuple[Array, Array]:
        return self._codes(values).astype(int), np.eye(len(self.values))[:, 1:]

    def _codes(self, values: Array) -> Array:
        order = np.argsort(self.values)
        ordered = np.array(self.values)[order]
        return order[np.searchsorted((ordered[1:] + ordered[:-1]) / 2, values)]


@dataclass(frozen=True)
class Contrasts(Levels):
    """The levels of ordered labels, beside their trend. `values` are their places along that."""

    kind = "contrasts"
    is_remainder = True
    levels: list[str]

    @property
    def is_unasked(self) -> bool:
        return True

    @property
    def word(self) -> str:
        return Levels.kind

    @property
    def reference(self) -> str:
        return self.levels[0]

    @property
    def labels(self) -> list[str]:
        return self.levels[1:]

    def _codes(self, values: Array) -> Array:
        return values


PERIODS = {"season": 365.2425, "weekday": 7.0, "time of day": 1.0}  # in days
WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]


@dataclass(frozen=True)
class Cycle(OfColumn):
    """What repeats in a column of days. Without harmonics, it is a term for each weekday."""

    kind = "cycle"
    name: str  # one of `PERIODS`
    phase: float  # the days from the start of a period to day zero
    harmonics: int = 0

    @property
    def word(self) -> str:
        return self.name

    @property
    def labels(self) -> list[str]:
        waves = [f"{self.name} {f} {k + 1}" for f in ("sin", "cos") for k in range(self.harmonics)]
        return waves or WEEKDAYS[1:]

    def at(self, values: Array, given: Mapping[int, Array]) -> Array:
        days = (values[:, None] + self.phase + 1e-6) % PERIODS[self.name]
        if not self.harmonics:
            return (np.floor(days) == np.arange(1, 7)).astype(float)
        angles = 2 * np.pi * days / PERIODS[self.name] * np.arange(1, self.harmonics + 1)
        return np.hstack([np.sin(angles), np.cos(angles)])


#: Beside the columns' values, these keys may give each row's cluster and its place in time.
CLUSTER, PERIOD = -1, -2


def cells_key(column: int) -> int:
    """The key of a column's cells as they were given, if some of them left its line."""
    return PERIOD - 1 - column


@dataclass(frozen=True)
class Between(OfColumn):
    """The mean of the row's cluster. The column's coefficient is then its effect within them."""

    kind = "between"
    is_held_fixed = True
    means: list[float]
    line: list[float]  # the slope and intercept that guess a new cluster's mean from one row

    @property
    def word(self) -> str:
        return "cluster mean"

    @property
    def labels(self) -> list[str]:
        return [self.word]

    def at(self, values: Array, given: Mapping[int, Array]) -> Array:
        codes = given.get(CLUSTER, np.full(len(values), -1))
        means = np.where(codes < 0, np.polyval(self.line, values), np.take(self.means, codes))
        return means[:, None]


@dataclass(frozen=True)
class Varying(OfColumn):
    """The column's centred terms times the period, which has mean zero over the events."""

    kind = "varying"
    centres: list[float]
    levels: list[str] | None = None  # after the reference

    @property
    def word(self) -> str:
        return "changes with time"

    @property
    def labels(self) -> list[str]:
        return [f"{level}, by period" for level in self.levels or ()] or ["by period"]

    def at(self, values: Array, given: Mapping[int, Array]) -> Array:
        own = indicators(values, len(self.levels) + 1) if self.levels else values[:, None]
        return (own - np.array(self.centres)) * np.reshape(given.get(PERIOD, 0.0), (-1, 1))


@dataclass(frozen=True)
class OfCells(OfColumn):
    """For cells that are not on the column's line. It is no part of the column's shape."""

    def cells(self, given: Mapping[int, Array]) -> Array:
        return given.get(cells_key(self.column), given[self.column])[:, None]


@dataclass(frozen=True)
class Missing(OfCells):
    kind = "gap"
    is_indicator = True

    @property
    def labels(self) -> list[str]:
        return ["is missing"]

    def at(self, values: Array, given: Mapping[int, Array]) -> Array:
        return np.isnan(self.cells(given)).astype(float)


@dataclass(frozen=True)
class Suspect(OfCells):
    is_held_fixed = True
    value: float

    @property
    def word(self) -> str:
        return "suspect values"


@dataclass(frozen=True)
class Spike(Suspect):
    """Whether the cell has this value."""

    kind = "spike"
    is_indicator = True

    @property
    def labels(self) -> list[str]:
        return [f"is {self.value:.10g}"]

    def at(self, values: Array, given: Mapping[int, Array]) -> Array:
        return (self.cells(given) == self.value).astype(float)


@dataclass(frozen=True)
class FarTail(Suspect):
    """How far the cell lies past this value, where the line stops. Spikes are not in it."""

    kind = "tail"
    side: int  # 1 for above, and -1 for below
    spikes: list[float]

    @property
    def labels(self) -> list[str]:
        return [f"{'above' if self.side > 0 else 'below'} {self.value:.6g}"]

    def at(self, values: Array, given: Mapping[int, Array]) -> Array:
        cells = self.cells(given)
        is_past = (self.side * (cells - self.value) > 0) & ~np.isin(cells, self.spikes)
        return np.where(is_past, cells - self.value, 0.0)


@dataclass(frozen=True)
class Pair(Term):
    """Its terms are the products of each centred term of one side with each of the other."""

    kind = "pair"
    name: str
    sides: list[list[int]]  # the columns of each of the two
    #: For plots, some values of each side that is one column of numbers, ascending.
    values: list[list[float]]
    #: Whether it is a feature of its own. If not, it counts towards both of its sides.
    is_ranked: bool = True
    #: For each side, whether its earlier curves and levels take part, and any marked missing.
    is_shaped: list[bool] = field(default_factory=lambda: [True, True])
    side_terms: list[list[int]] = field(default_factory=list)  # in a model

    @property
    def columns(self) -> list[int]:
        return [*self.sides[0], *self.sides[1]]


def products(first: Array, second: Array) -> Array:
    """(row, term) from two (row, term), with the second's terms changing fastest."""
    return np.multiply(first.T[:, None], second.T, order="C").reshape(-1, len(first)).T


def added_of(column: int, added: list[Term]) -> list[OfColumn]:
    return [each for each in added if isinstance(each, OfColumn) and each.column == column]
