"""Everything that a ranking holds, which is also everything that is saved."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.errors import InputError, suggestion
from bayesrank._support.notes import Note
from bayesrank._version import __version__
from bayesrank.draws.kept import Draws
from bayesrank.families import family_named
from bayesrank.families.links import Link
from bayesrank.measures import Measure, measure_named
from bayesrank.measures.fallback import Fallback
from bayesrank.posterior.effects import term_draws
from bayesrank.results.added import Additions, additions
from bayesrank.results.predictor import Predictor
from bayesrank.selection.fewest import Fewest
from bayesrank.selection.marks import Marks
from bayesrank.selection.signals import Signal, find_signals
from bayesrank.terms.dataset import Curves, TermTable
from bayesrank.terms.term import Term

FEWEST_DRAWS = 100


@dataclass(frozen=True)
class ModelFit:
    """How well the model fits. None means that a figure does not apply, or was not kept."""

    events: float | None = None
    r2: float | None = None
    r2_low: float | None = None
    r2_high: float | None = None
    heldout: float | None = None
    folds: int | None = None
    #: Of the variance that the features leave, the part between clusters.
    cluster_share: float | None = None
    concordance: float | None = None  # of a Cox model, on the fitted rows
    #: The effect of one standard deviation of a feature that would probably have been shortlisted.
    detectable: float | None = None
    heldout_low: float | None = None
    heldout_high: float | None = None
    calibration: float | None = None  # the slope, in the folds


@dataclass(frozen=True)
class Facts:
    """How a ranking was made. None means that it does not apply, as for `rank_draws`."""

    order: str
    level: float
    converged: bool
    notes: list[Note]
    version: str = __version__
    target: str | None = None
    classes: list[str] | None = None
    n_rows: int | None = None
    family: str | None = None
    prior: str | None = None
    prior_settings: dict[str, float] = field(default_factory=dict)
    adjusted: list[str] = field(default_factory=list)
    imputations: int = 1
    seed: int | None = None
    #: Whether draws are independent, so that there was nothing to converge.
    exact: bool = False
    #: Whether there is evidence that any feature matters.
    evidence: bool | None = None
    #: The posterior median number of features that stand out from the noise.
    standing_out: int | None = None
    near_copies: list[list[str]] = field(default_factory=list)
    fit: ModelFit = field(default_factory=ModelFit)
    measure: str = "effect"  # one of `MEASURES`
    robust: bool = False
    model: str | None = None  # what `rank_model` ranked for
    #: From `rank_model`: where predictions are lowest and highest, for a feature with no direction.
    extremes: dict[str, list[str]] = field(default_factory=dict)
    fallback: Fallback | None = None
    modifiers_of: str | None = None

    @property
    def importance(self) -> Measure:
        return measure_named(self.measure)

    @property
    def has_coefficients(self) -> bool:
        return self.importance.compute is not None

    @property
    def warnings(self) -> list[Note]:
        return [note for note in self.notes if note.severity == "warning"]

    @property
    def link(self) -> Link | None:
        return family.link if (family := family_named(self.family)) else None

    @property
    def per_class(self) -> bool:
        """Whether each column has a coefficient for every class."""
        return self.link is not None and self.link.per_class

    @property
    def parts(self) -> tuple[str, ...]:
        """Of a hurdle. Each has a coefficient, after the one for the expected value."""
        return self.link.parts if self.link else ()

    @property
    def positive(self) -> str | None:
        """The class whose odds are modelled."""
        is_ordered = self.link is not None and self.link.is_ordered
        if self.classes and len(self.classes) == 2 and not (self.per_class or is_ordered):
            return self.classes[1]
        return None


@dataclass(frozen=True)
class Contents:
    table: pd.DataFrame  # best first
    order: Array  # the feature number of each row of the table
    draws: Draws
    effect_unit: float  # (effect * effect_unit)² is importance
    terms: TermTable
    curves: Curves
    facts: Facts
    predictor: Predictor | None = None  # none from `rank_draws` or a file of format 1
    marks: Marks | None = None  # the same, and none under ridge
    #: (class, rank | rank_low | rank_high | direction, feature), for a multinomial target.
    class_ranks: Array | None = None
    calibration: Array | None = None  # in the folds, as in `Heldout.groups`
    fewest: Fewest | None = None
    joint: "Contents | None" = None  # in a ranking of modifiers, that of the whole model

    @property
    def model(self) -> "Contents":
        """The contents that have the coefficients."""
        return self.joint or self

    @property
    def root_unit(self) -> float:
        """Turns the roots of the draws' importances into those of the table's."""
        is_in_final_unit = (
            self.facts.has_coefficients and not self.facts.importance.is_squared_effect
        )
        return 1.0 if is_in_final_unit else self.effect_unit

    def feature_named(self, name: str) -> int:
        names = self.table.index
        if str(name) not in names:
            raise InputError(f"There is no feature {str(name)!r}. {suggestion(name, names)}")
        return int(self.order[names.get_loc(str(name))])

    def discarded(self, query: str) -> InputError:
        return InputError(
            f"{query} needs draws that were discarded. To bound memory, they were kept for only "
            f"{len(self.draws.tracked):,} leading features of {self.draws.n_features:,}, which "
            "to_arviz() gives. Ask about those, or rank with fewer draws."
        )

    def require_coefficients(self, query: str) -> None:
        if not self.facts.has_coefficients:
            raise InputError(
                f"{query} needs coefficients, and this ranking has only importances. For effects, "
                "use rank with its default measure."
            )

    @property
    def has_enough_draws(self) -> bool:
        """Whether it means anything that an event happened in a share `level` of the draws."""
        return self.draws.count >= max(FEWEST_DRAWS, 1 / (1 - self.facts.level))

    @cached_property
    def _signals_by_level(self) -> dict[float, list[Signal]]:
        return {}

    def signals(self, level: float) -> list[Signal]:
        """The search is slow, and a report asks for it several times."""
        assert self.marks is not None
        if level not in self._signals_by_level:
            self._signals_by_level[level] = find_signals(self.draws, self.marks, level)
        return self._signals_by_level[level]

    @property
    def added(self) -> list[Term]:
        """The added terms of a ranking that kept its model."""
        return [] if self.predictor is None else self.predictor.encoder.added

    @cached_property
    def is_doubtful(self) -> Array:
        """For each term, whether it is there only so that intervals allow for it."""
        flags = np.zeros(len(self.terms.names), bool)
        if self.predictor is not None:
            by_term = flags.reshape(len(self.predictor.encoder.centres), -1)
            by_term[[term for each in self.added if each.is_doubtful for term in each.terms]] = True
        return flags

    @cached_property
    def additions(self) -> dict[int, Additions]:
        """By feature, for those that have any."""
        if self.predictor is None:
            return {}
        names = self.table.index.to_numpy()[np.argsort(self.order)]
        return additions(self.predictor.encoder, self.terms, names)

    def added_to(self, place: int) -> str:
        """In words, for that row of the table."""
        return str(self.additions.get(self.order[place], ""))

    def term_draws(self, terms: Array) -> Array | None:
        """(chain, draw, term) in the data's units, or None if any of them was not kept."""
        return term_draws(self.draws, self.terms, terms)
