"""exp and log for loops over rows. Unlike those of `math`, they become vector instructions.

Each has a relative error below 1e-13, but those in single precision, which are much faster.
"""

import math

import numpy as np

from bayesrank._native.compile import inlined
from bayesrank._native.kernel import kernel
from bayesrank._native.memory import cells_at
from bayesrank._native.structs import PADDING, Address

LOG_TWO = math.log(2)
ROOT_HALF_BITS = int(np.float64(0.5**0.5).view(np.int64))


@inlined
def exp(x: float) -> float:
    """2ᵏ times a short series. It stops at exp(±300), so that sums of it stay finite."""
    x = -300.0 if x < -300 else x
    x = 300.0 if x > 300 else x
    k = np.int32(x * (1 / LOG_TWO) + 1023.5)  # with the exponent's bias, so that it rounds down
    r = x - (k - 1023.0) * LOG_TWO
    square = r * r
    even = 1 / 24 + square * (1 / 720 + square * (1 / 40320 + square * (1 / 3628800)))
    odd = 1 / 120 + square * (1 / 5040 + square * (1 / 362880 + square * (1 / 39916800)))
    series = 1 + square * (1 / 2 + square * even) + r * (1 + square * (1 / 6 + square * odd))
    return series * np.int64(np.int64(k) << 52).view(np.float64)  # type: ignore[return-value]


@inlined
def _twice_artanh(s: float) -> float:
    """log((1 + s) / (1 - s)), for |s| up to 0.18."""
    square = s * s
    tail = 1 / 9 + square * (1 / 11 + square * (1 / 13 + square * (1 / 15)))
    return 2 * s * (1 + square * (1 / 3 + square * (1 / 5 + square * (1 / 7 + square * tail))))


@inlined
def log(x: float) -> float:
    """Of a positive number."""
    bits = np.float64(x).view(np.int64)
    k = np.int32((bits - ROOT_HALF_BITS) >> 52)
    mantissa = np.int64(bits - (np.int64(k) << 52)).view(np.float64)
    return k * LOG_TWO + _twice_artanh((mantissa - 1) / (mantissa + 1))  # type: ignore[return-value]


@inlined
def softplus(x: float) -> float:
    """log(1 + exp(x))."""
    small = exp(-abs(x))
    halved = 1.0 if small > 0.41 else 0.0  # then this is log 2 + log((1 + small) / 2)
    ratio = (small - halved) / (small + 2 + halved)
    return (x if x > 0 else 0.0) + halved * LOG_TWO + _twice_artanh(ratio)


_ONE, _TWO = np.float32(1), np.float32(2)
_LOWEST = np.float32(-80)
_BIAS = np.float32(127.5)
_TINY = np.float32(1e-12)
_PER_LOG_TWO = np.float32(1 / LOG_TWO)
_E1, _E2, _E3, _E4, _E5, _E6 = (np.float32(LOG_TWO**k / math.factorial(k)) for k in range(1, 7))
_L3, _L5, _L7, _L9, _L11 = (np.float32(1 / k) for k in range(3, 13, 2))


@kernel
def single_exp(singles: Address, count: int) -> None:
    """In place, to about 1e-6, of `padded` numbers that are not positive.

    A loop in one precision is several times as fast as the same steps within a loop over doubles.
    """
    values = cells_at(singles, np.float32)
    for i in range(count + -count % PADDING):
        power = (_LOWEST if values[i] < _LOWEST else values[i]) * _PER_LOG_TWO
        k = np.int32(power + _BIAS)
        r = power - np.float32(np.int32(k - 127))
        square = r * r
        high = _E4 + r * _E5 + square * _E6
        series = _ONE + r * _E1 + square * (_E2 + r * _E3 + square * high)
        values[i] = series * np.int32(k << 23).view(np.float32)


@kernel
def single_softplus(singles: Address, count: int) -> None:
    """Likewise."""
    single_exp(singles, count)
    values = cells_at(singles, np.float32)
    for i in range(count + -count % PADDING):
        s = values[i] / (_TWO + values[i])
        square = s * s + _TINY  # or its square may be subnormal, which is slow
        fourth = square * square
        high = _L5 + square * _L7 + fourth * (_L9 + square * _L11)
        values[i] = _TWO * s * (_ONE + square * _L3 + fourth * high)
