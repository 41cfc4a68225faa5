"""Likelihoods, one file each."""

from bayesrank.families.base import Family
from bayesrank.families.gaussian import Gaussian
from bayesrank.families.laplace import Laplace
from bayesrank.families.logistic import Logistic
from bayesrank.families.multinomial import Multinomial
from bayesrank.families.negbin import NegativeBinomial
from bayesrank.families.poisson import Poisson
from bayesrank.families.student_t import StudentT

__all__ = ["FAMILIES", "Family", "Gaussian"]

FAMILIES: dict[str, type[Family]] = {
    family.name: family
    for family in (Gaussian, StudentT, Laplace, Logistic, Multinomial, Poisson, NegativeBinomial)
}
