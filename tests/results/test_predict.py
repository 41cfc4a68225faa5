"""`predict` against the sampler's own linear predictor, and on rows as users really have them."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit, softmax

import bayesrank
from bayesrank import InputError
from bayesrank.draws import recorder
from bayesrank.families import FAMILIES
from bayesrank.posterior.collector import Collector

pytestmark = pytest.mark.filterwarnings(
    "ignore::bayesrank.ConvergenceWarning", "ignore:Filled in missing values"
)
N = 120
QUICK = {"prior": "ridge", "draws": 100, "chains": 1, "rng": 0, "n_jobs": 1}


def study(family):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"dose": rng.normal(50, 10, N), "site": rng.choice(list("abc"), N)})
    frame["age"] = frame.dose + rng.normal(0, 3, N)
    frame["smoker"], frame["shift"] = rng.random(N) < 0.4, rng.normal(0, 0.3, N)
    eta = 0.5 + (frame.dose - 50) / 10 + (frame.site == "c") - frame.smoker / 2 + frame["shift"]
    frame["y"] = {
        "numbers": 100 + 5 * eta + rng.exponential(2, N),
        "binary": rng.random(N) < expit(eta),
        "classes": np.array(["low", "mid", "top"])[np.digitize(eta + rng.normal(size=N), [0, 1])],
        "counts": rng.poisson(np.exp(eta)),
        "amounts": rng.gamma(3, np.exp(eta)),
        "proportions": expit(eta + rng.normal(size=N)),
        "mixed": rng.gamma(3, np.exp(eta)) * (eta > rng.logistic(size=N)),
        "ordered": np.digitize(eta + rng.logistic(size=N), [0, 1]),
        "times": rng.exponential(np.exp(-eta)),
    }[FAMILIES[family].target]
    return frame


@pytest.mark.parametrize("family", FAMILIES)
def test_training_rows_get_the_mean_of_the_draws(family, monkeypatch, tmp_path):
    frame, etas, own, add = study(family), [], [], Collector.add
    frame.loc[:9, "age"], frame.loc[8:14, "site"] = np.nan, None

    def spy(self, stream, batch):
        model = self.models[stream % len(self.models)]
        columns = model.design.read(np.arange(model.design.n_columns))
        first = int(not model.family.has_intercept)
        etas.append(batch.fixed[..., first:] @ model.fixed[first:] + batch.coefs @ columns)
        own.append(batch.parameters)
        add(self, stream, batch)

    monkeypatch.setattr(Collector, "add", spy)
    monkeypatch.setattr("bayesrank.read.table._in_own_order", lambda data: data)
    monkeypatch.setattr("bayesrank.samplers.plan.with_fewest_rows", lambda model, _: model)
    monkeypatch.setattr("bayesrank.samplers.plan.is_exact", lambda _: False)
    kind = FAMILIES[family].target
    roles = {"exclude": "shift"} if kind in ("classes", "mixed") else {"offset": "shift"}
    roles |= {"event": np.arange(N) % 4 > 0} if kind == "times" else {}
    ranking = bayesrank.rank(
        frame, "y", family=family, adjust="smoker", nonlinear=True, robust=False, **roles, **QUICK
    )
    eta, shift = np.concatenate(etas), frame["shift"].to_numpy()
    if kind == "numbers":
        typical = FAMILIES[family].typical((frame.y - shift).to_numpy())
        means = typical.mean() + typical.std() * eta[:, 0] + shift
    elif kind == "classes":
        means = softmax(eta, axis=1)
    elif kind == "ordered":
        low, high = expit(np.concatenate(own).T[..., None] - eta[:, 0] - shift)
        means = np.stack([low, high - low, 1 - high], axis=1)
    elif kind == "mixed":
        means = expit(eta[:, 0]) * np.exp(eta[:, 1])
    else:
        inverse = expit if kind in ("binary", "proportions") else np.exp
        means = eta[:, 0] + shift if kind == "times" else inverse(eta[:, 0] + shift)
    expected, predicted = means.mean(axis=0).T, np.asarray(ranking.predict(frame))
    if kind == "times":  # each imputation has its own average row
        expected += (predicted - expected)[15:].mean()
    np.testing.assert_allclose(predicted[15:], expected[15:], rtol=1e-4, atol=1e-6)
    # The fit's imputations also saw the target, so rows with gaps agree only roughly.
    assert np.abs(predicted - expected)[:15].mean() < 0.3 * expected.std()

    reordered = frame.drop(columns="y").iloc[:, ::-1]
    np.testing.assert_array_equal(ranking.predict(reordered), predicted)
    singly = np.concatenate([ranking.predict(frame.iloc[[row]]) for row in range(20)])
    np.testing.assert_allclose(singly, predicted[:20], rtol=1e-10)
    ranking.save(tmp_path / "saved")
    np.testing.assert_array_equal(bayesrank.load(tmp_path / "saved").predict(frame), predicted)


@pytest.fixture(scope="module")
def frame():
    return study("gaussian").drop(columns="shift")


@pytest.fixture(scope="module")
def ranking(frame):
    return bayesrank.rank(frame, "y", nonlinear=True, **QUICK)


def test_an_unseen_level_gets_the_average_effect(frame, ranking):
    each = [ranking.predict(frame.assign(site=level)) for level in "abc"]
    average = frame.site.value_counts(normalize=True).sort_index() @ np.array(each)
    with pytest.warns(UserWarning, match="'site' has levels .* 120 rows: 'z'"):
        np.testing.assert_allclose(ranking.predict(frame.assign(site="z")), average)


def test_levels_match_however_they_are_typed(frame, ranking):
    retyped = frame.assign(site=" " + frame.site.str.upper(), smoker=frame.smoker * 1.0)
    retyped = retyped.assign(dose=frame.dose.map(repr)).rename(columns={"age": "AGE"})
    with warnings.catch_warnings(action="error"):
        np.testing.assert_allclose(ranking.predict(retyped), ranking.predict(frame))


def test_curves_go_on_as_straight_lines(frame, ranking):
    for end, step in ((frame.dose.max(), 1), (frame.dose.min(), -1)):
        doses = end + step * np.array([-1e-3, 0, 50, 500])
        slopes = np.diff(ranking.predict(frame.iloc[[0] * 4].assign(dose=doses))) / np.diff(doses)
        np.testing.assert_allclose(slopes, slopes[0], rtol=1e-4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.drop(columns="age"), "lack 1 column that the model needs: 'age'"),
        (lambda f: f.assign(age="old"), "'age' held numbers .* 'old'"),
        (lambda f: f.assign(age=np.inf), "'age' has an infinite value in row 0"),
        (lambda f: np.zeros((3, 2)), "2 columns and no names"),
        (lambda f: f.head(0), "no rows"),
    ],
)
def test_bad_new_rows_are_named(frame, ranking, change, message):
    with pytest.raises(InputError, match=message):
        ranking.predict(change(frame))


def test_a_gap_is_filled_from_the_row(frame):
    ranking = bayesrank.rank(frame.assign(dose=frame.dose.mask(frame.index < 9)), "y", **QUICK)
    whole, at_mean = (ranking.predict(frame.assign(dose=d)) for d in (frame.dose, 50))
    with pytest.warns(UserWarning, match="missing values of column 'dose'"):
        filled = ranking.predict(frame.assign(dose=np.nan))
    assert np.std(filled - whole) < 0.4 * np.std(at_mean - whole)


def test_dates_count_from_the_same_day(frame):
    dated = frame.assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(frame.y.round(), "D"))
    ranking = bayesrank.rank(dated, "y", keep="day", **QUICK)
    np.testing.assert_allclose(ranking.predict(dated[5:6]), ranking.predict(dated)[5:6])


def test_values_given_beside_x_are_asked_for_again(frame):
    X, shift = frame[["dose", "site"]], np.linspace(0, 9, N)
    ranking = bayesrank.rank(X, frame.y, adjust=frame.age.to_numpy(), offset=shift, **QUICK)
    named = frame.drop(columns="smoker").assign(shift=shift)
    expected = bayesrank.rank(named, "y", adjust="age", offset="shift", **QUICK).predict(named)
    predicted = ranking.predict(X, adjust=frame.age.to_numpy(), offset=shift)
    np.testing.assert_allclose(predicted, expected)
    with pytest.raises(InputError, match="predict's adjust"):
        ranking.predict(X, offset=shift)
    with pytest.raises(InputError, match="has an offset"):
        ranking.predict(X, adjust=frame.age)


def test_transformed_values_are_never_silently_taken_for_their_column(frame):
    logged = np.log(frame.age)
    for role in ("offset", "adjust"):
        with pytest.raises(InputError, match="'age_values'"):
            bayesrank.rank(frame, "y", **{role: logged}, **QUICK).predict(frame)
        apart = bayesrank.rank(frame.drop(columns="age"), "y", **{role: logged}, **QUICK)
        with pytest.warns(UserWarning, match="given 'age' as values"):
            apart.predict(frame)
        expected = apart.predict(frame.drop(columns="age"), **{role: logged})
        np.testing.assert_array_equal(apart.predict(frame, **{role: logged}), expected)


def test_other_forms_of_x_predict_alike(frame, ranking, tmp_path):
    polars, dask, bed = map(pytest.importorskip, ("polars", "dask.array", "bed_reader"))
    new = polars.DataFrame(frame.to_dict("list"))
    np.testing.assert_array_equal(ranking.predict(new), ranking.predict(frame))
    rng = np.random.default_rng(0)
    counts = rng.integers(3, size=(60, 4)).astype(float)
    y, counts[0, 1] = counts[:, 1] + rng.normal(0, 0.7, 60), np.nan
    bed.to_bed(tmp_path / "study.bed", counts)
    genotypes = bayesrank.read_plink(tmp_path / "study.bed")
    fitted = bayesrank.rank(genotypes, y, folds=2, **QUICK)
    centred = np.nan_to_num(counts - np.nanmean(counts, axis=0))
    expected = y.mean() + centred @ fitted.table.coef.sort_index()
    np.testing.assert_allclose(fitted.predict(genotypes), expected, atol=0.03)
    fitted = bayesrank.rank(centred + np.nanmean(counts, axis=0), y, **QUICK)
    for new in (dask.from_array(counts, chunks=20), sparse.csc_array(counts)):
        np.testing.assert_allclose(fitted.predict(new), expected, atol=0.03)


def test_plain_columns_predict_several_classes():
    rng = np.random.default_rng(0)
    X = rng.normal(5, 2, (150, 3))
    y = np.array(list("abc"))[(X + rng.gumbel(size=X.shape)).argmax(axis=1)]
    chances = bayesrank.rank(X, y, adjust=2, **QUICK).predict(X)
    assert (chances.idxmax(axis=1) == np.array(list("abc"))[X.argmax(axis=1)]).mean() > 0.9
    np.testing.assert_allclose(chances.mean(), [(y == k).mean() for k in chances], atol=0.02)


def test_matrices_predict_with_the_table_of_coefficients():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 40)) * (rng.random((300, 40)) < 0.04)
    y, names = 7 + X[:, 3] + rng.normal(size=300) / 9, [f"g{j}" for j in range(40)]
    ranking = bayesrank.rank(sparse.csr_array(X), y, names=names, **QUICK)
    assert ranking.table.index[0] == "g3"
    expected = y.mean() + (X - X.mean(axis=0)) @ ranking.table.coef[names]
    for new in (X, sparse.csr_array(X), pd.DataFrame(X, columns=names)[names[::-1]]):
        np.testing.assert_allclose(ranking.predict(new), expected, atol=0.003)


@pytest.mark.parametrize(("family", "tolerance"), [("gaussian", 1e-9), ("logistic", 0.008)])
def test_bounded_memory_predicts_as_all_the_draws_do(family, tolerance, monkeypatch, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 30))
    y, options = X.sum(axis=1) + rng.logistic(size=80) > 0, QUICK | {"draws": 400, "robust": False}
    expected = bayesrank.rank(X, y, family=family, **options).predict(X)
    for name in ("EXACT_CELLS", "TRACKED_CELLS", "FEWEST_TRACKED"):
        monkeypatch.setattr(recorder, name, 5)
    monkeypatch.setattr("bayesrank.posterior.whole.MOST", 200)
    bounded = bayesrank.rank(X, y, family=family, **options)
    assert bounded._contents.draws.tail is not None
    assert np.abs(bounded.predict(X) - expected).mean() < tolerance
    bounded.save(tmp_path / "saved")
    np.testing.assert_array_equal(bayesrank.load(tmp_path / "saved").predict(X), bounded.predict(X))


def test_foreign_draws_cannot_predict():
    with pytest.raises(InputError, match="another sampler"):
        bayesrank.rank_draws(np.random.default_rng(0).normal(size=(50, 2))).predict(np.eye(2))
