"""Any table gives a ranking or an InputError, and no stage changes what an earlier one gave."""

import dataclasses
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import bayesrank
from bayesrank._support.notes import Notes
from bayesrank._support.workers import Workers
from bayesrank.pipeline import fit

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
QUICK = {"draws": 40, "chains": 2, "rng": 0, "n_jobs": 1}


def _incomplete(values, rng, share):
    return pd.Series(values).mask(rng.random(len(values)) < share)


COLUMNS = {
    "number": lambda rng, a: rng.normal(size=len(a)),
    "copy": lambda rng, a: a,
    "multiple": lambda rng, a: 3 - 2 * a,
    "square": lambda rng, a: a**2,
    "two_values": lambda rng, a: np.where(a + rng.normal(size=len(a)) > 0, 2.0, 1.0),
    "rare": lambda rng, a: (a == a.max()) * 1,
    "count": lambda rng, a: rng.poisson(np.exp(a)),
    "skewed": lambda rng, a: np.exp(4 * a),
    "labels": lambda rng, a: rng.choice(list("uvw"), len(a)),
    "many_labels": lambda rng, a: [f"g{k}" for k in rng.integers(len(a) // 3, size=len(a))],
    "id": lambda rng, a: np.arange(len(a)) + 1,
    "subject": lambda rng, a: np.arange(len(a)) // 2,
    "name": lambda rng, a: [f"n{k}" for k in range(len(a))],
    "date": lambda rng, a: pd.date_range("2020-01-01", periods=len(a), freq="11D"),
    "constant": lambda rng, a: np.ones(len(a)),
    "coded": lambda rng, a: np.where(rng.random(len(a)) < 0.2, 999, a),
    "incomplete": lambda rng, a: _incomplete(a**2 + rng.normal(size=len(a)) / 5, rng, 0.3),
    "incomplete_copy": lambda rng, a: _incomplete(a, rng, 0.3),
    "incomplete_labels": lambda rng, a: _incomplete(rng.choice(list("uvwxyz"), len(a)), rng, 0.3),
    "nearly_empty": lambda rng, a: _incomplete(rng.normal(size=len(a)), rng, 0.9),
}


@st.composite
def awkward_tables(draw):
    """A table and the name of its target."""
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    a = rng.normal(size=draw(st.sampled_from([4, 7, 10, 13, 19, 30, 80])))
    kinds = draw(st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=6, unique=True))
    table = pd.DataFrame({"a": a} | {kind: COLUMNS[kind](rng, a) for kind in kinds})
    return table, draw(st.sampled_from(list(table)))


@pytest.mark.long
@settings(
    max_examples=120,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(awkward_tables())
def test_an_awkward_table_is_ranked_or_refused(case):
    table, target = case
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        try:
            ranking = bayesrank.rank(table, target, **QUICK)
        except bayesrank.InputError:
            return
        predicted = ranking.predict(table)
    assert set(ranking.table.index) <= set(table) - {target}
    assert np.isfinite(ranking.table.importance).all()
    assert len(predicted) == len(table)
    assert not pd.isna(np.asarray(predicted)).any()
    assert ranking.table.index[0] in str(ranking)


def test_a_marked_column_beside_an_imputed_one_with_a_curve():
    rng = np.random.default_rng(0)
    a = rng.normal(size=300)
    table = pd.DataFrame(
        {
            "a": _incomplete(a, rng, 0.2),
            "alley": _incomplete(rng.choice(["paved", "gravel"], 300), rng, 0.8),
            "y": a**2 + rng.normal(size=300) / 2,
        }
    )
    ranking = bayesrank.rank(table, "y", **QUICK)
    assert ranking.table.index[0] == "a"
    assert "knot" in "".join(ranking.coef_names)


def test_exact_sums_among_the_features_and_the_target():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(24, size=(3000, 4)), columns=["hour", "minute", "late", "b"])
    table["clock"] = 100 * table.hour + table.minute
    table["left"] = table.clock + table.late
    table["y"] = table.late + rng.normal(size=3000) / 100
    assert bayesrank.rank(table, "y", **QUICK).table.index[0] in ("late", "left", "clock")


@pytest.mark.parametrize("n_rows", [10, 14, 19])
def test_few_rows_with_an_id(n_rows):
    rng = np.random.default_rng(n_rows)
    table = pd.DataFrame(rng.normal(size=(n_rows, 2)), columns=["a", "b"])
    table["id"] = [f"p{k}" for k in range(n_rows)]
    table["y"] = 3 * table.a + rng.normal(size=n_rows) / 2
    assert list(bayesrank.rank(table, "y", **QUICK).table.index) == ["a", "b"]


def test_the_chosen_family_is_noted_when_an_adjuster_determines_a_feature():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(300, 2)), columns=["a", "age"])
    table["months"], table["years"] = 12 * table.age, rng.uniform(1, 3, 300)
    table["y"] = rng.poisson(table.years * np.exp(table.a / 2) * rng.gamma(0.5, 4, 300))
    ranking = bayesrank.rank(table, "y", exposure="years", adjust="age", **QUICK)
    assert list(ranking.table.index) == ["a"]
    assert sum(note.startswith("Used the negbin family") for note in ranking.notes) == 1


def test_too_many_clusters_or_targets_are_named_as_the_cause():
    table = pd.DataFrame(np.arange(160).reshape(20, 8) % 7, columns=list("abcdefyz"))
    with pytest.raises(bayesrank.InputError, match=r"cluster.* 4 columns"):
        bayesrank.rank(table, "y", cluster=list("abcde"))
    with pytest.raises(bayesrank.InputError, match="target must be one column"):
        bayesrank.rank(table, ["y", "z"])


def fingerprint(value, path="", found=None):
    """Every number, string and array that can be reached from it, by its path."""
    found = {} if found is None else found
    if isinstance(value, Notes | Workers) or path.endswith("/_cache") or path.count("/") > 12:
        return found
    if isinstance(value, np.ndarray):
        found[path] = value.tolist() if value.dtype == object else value.tobytes()
    elif isinstance(value, str | int | float | set | type(None)):
        found[path] = repr(value)
    elif isinstance(value, dict | list | tuple):
        found[path] = len(value)
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            fingerprint(item, f"{path}/{key}", found)
    elif dataclasses.is_dataclass(value) or type(value).__module__.startswith("bayesrank"):
        for key, item in getattr(value, "__dict__", {}).items():
            fingerprint(item, f"{path}/{key}", found)
    return found


STAGES = (
    *("read_rows", "settle", "make_table", "prepare", "sample", "with_explained", "small_model"),
    *("widen", "rank_features", "conclude"),
)
DESIGNS = {
    "numbers": {"y": "y", "adjust": "b", "folds": 2},
    "clusters": {"y": "high", "cluster": "site", "measure": "share"},
    "counts": {"y": "count", "exposure": "time"},
    "survival": {"y": "time", "event": "high"},
}


def changed_later(monkeypatch, design):
    """The paths of whatever differs, at the end of a run, from what its stage gave."""
    given_by = []

    def record(name, stage):
        def recorded(*arguments):
            value = stage(*arguments)
            given_by.append((name, value, fingerprint(value, name)))
            return value

        monkeypatch.setattr(fit, name, recorded)

    for name in STAGES:
        record(name, getattr(fit, name))
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, 200))
    eta = a**2 + b + noise
    outcomes = {"y": eta, "high": eta > 1, "count": rng.poisson(np.exp(eta / 3))}
    outcomes |= {"time": rng.exponential(np.exp(-a)), "site": np.arange(200) // 10}
    used = {name: outcomes[name] for name in design.values() if name in outcomes}
    table = pd.DataFrame({"a": _incomplete(a, rng, 0.1), "b": b, "same": 2 * b, "one": 1} | used)
    bayesrank.rank(table.assign(coded=COLUMNS["coded"](rng, noise)), **design, **QUICK)
    assert len(given_by) == len(STAGES)
    changed = []
    for name, value, then in given_by:
        now = fingerprint(value, name)  # which may have more, in cached properties
        changed += [path for path in then if now.get(path) != then[path]]
    return changed


@pytest.mark.parametrize("design", DESIGNS)
def test_no_stage_changes_an_earlier_value(monkeypatch, design):
    assert changed_later(monkeypatch, DESIGNS[design]) == []


def test_a_stage_that_writes_backwards_is_caught(monkeypatch):
    def meddling(posterior, *arguments, widen=fit.widen):
        posterior.data.response.study.weights[0] = 2
        return widen(posterior, *arguments)

    monkeypatch.setattr(fit, "widen", meddling)
    assert "make_table/outcome/response/study/weights" in changed_later(
        monkeypatch, DESIGNS["counts"]
    )
