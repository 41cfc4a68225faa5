"""Likelihoods, one file each."""

from collections.abc import Collection

from bayesrank.families.base import Family, Target
from bayesrank.families.censored import Censored
from bayesrank.families.cox import Cox
from bayesrank.families.fractional import Fractional
from bayesrank.families.gamma import Gamma
from bayesrank.families.gaussian import Gaussian
from bayesrank.families.hurdle import CountHurdle, Hurdle
from bayesrank.families.laplace import Laplace
from bayesrank.families.logistic import Logistic
from bayesrank.families.matched import Matched
from bayesrank.families.multinomial import Multinomial
from bayesrank.families.negbin import NegativeBinomial
from bayesrank.families.ordinal import Ordinal
from bayesrank.families.poisson import Poisson
from bayesrank.families.response import Response
from bayesrank.families.student_t import StudentT

__all__ = ["FAMILIES", "Family", "Gaussian", "Response", "Target", "family_named"]

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (
        Gaussian(),
        StudentT(),
        Laplace(),
        Logistic(),
        Multinomial(),
        Poisson(),
        NegativeBinomial(),
        Gamma(),
        Fractional(),
        Hurdle(),
        Ordinal(),
        Cox(),
    )
}


def family_named(name: str | None, parameter_names: Collection[str] = ()) -> Family | None:
    """Of a result. `strata`, `limits` and whole numbers choose some that `family` cannot name."""
    if name == CountHurdle.name and "log_size" in parameter_names:
        return CountHurdle()
    return {Matched.name: Matched(), Censored.name: Censored(), **FAMILIES}.get(name or "")
