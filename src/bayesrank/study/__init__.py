"""How the rows relate to each other."""

from bayesrank.study.random_effect import Covariate, Factor, RandomEffect
from bayesrank.study.study import Study
from bayesrank.study.whitening import Whitening

__all__ = ["Covariate", "Factor", "RandomEffect", "Study", "Whitening"]
