"""A small saved file cannot ask for a great deal of memory."""

import io
import zipfile

import numpy as np
import pytest

import bayesrank
from bayesrank import InputError
from bayesrank.results import storage


@pytest.fixture
def with_order(tmp_path):
    """Save a ranking whose array "order" has these bytes."""

    def save(content):
        bayesrank.rank_draws(np.random.default_rng(0).normal(size=(20, 3))).save(tmp_path / "good")
        with (
            zipfile.ZipFile(tmp_path / "good") as good,
            zipfile.ZipFile(tmp_path / "bad", "w", zipfile.ZIP_DEFLATED) as bad,
        ):
            for name in good.namelist():
                bad.writestr(name, content if name == "order.npy" else good.read(name))
        return tmp_path / "bad"

    return save


def header(count):
    fields = {"descr": "<i8", "fortran_order": False, "shape": (count,)}
    np.lib.format.write_array_header_1_0(stream := io.BytesIO(), fields)
    return stream.getvalue()


def test_arrays_past_the_limit(with_order, monkeypatch):
    monkeypatch.setattr(storage, "MOST_BYTES", 10**6)
    with pytest.raises(InputError, match="expands to 8 MB, past the limit of 1 MB"):
        bayesrank.load(with_order(header(10**6) + bytes(8 * 10**6)))


def test_an_array_that_claims_more_than_it_holds(with_order):
    with pytest.raises(InputError, match="damaged"):
        bayesrank.load(with_order(header(10**15)))
