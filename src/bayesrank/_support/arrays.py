"""Array types shared by the numerical code."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
