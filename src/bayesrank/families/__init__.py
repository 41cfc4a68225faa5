"""Likelihoods, one file each."""

from bayesrank.families.base import Family, Target
from bayesrank.families.cox import Cox
from bayesrank.families.gaussian import Gaussian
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
        Ordinal(),
        Cox(),
    )
}


def family_named(name: str | None) -> Family | None:
    """Of a result. Matched sets have a family that `strata` chooses, and `family` cannot."""
    return Matched() if name == Matched.name else FAMILIES.get(name or "")
