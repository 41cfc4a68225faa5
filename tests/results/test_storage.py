import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayesrank
from bayesrank import InputError
from bayesrank.draws import recorder
from bayesrank.results import storage
from bayesrank.results.export import as_csv, as_json
from bayesrank.results.plots import KINDS, write_plot

pytestmark = pytest.mark.filterwarnings("ignore::bayesrank.ConvergenceWarning")

# Never rewrite these: they stand for the files that users hold. Each is `synthetic` at version 1.
SAVED = Path(__file__).with_name("saved")


def synthetic(n_noise, **options):
    """y = 3 dose + 2 age² + 2 [site is c] + noise, with an adjuster and a constant."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"dose": rng.normal(size=150), "âge": rng.uniform(-1.5, 1.5, 150)})
    frame["site"] = rng.choice(["a", "b", "c"], 150)
    frame["batch"], frame["constant"] = rng.normal(size=150), 1.0
    y = 3 * frame.dose + 2 * frame["âge"] ** 2 + 2 * (frame.site == "c") + rng.normal(size=150) / 2
    frame = frame.join(pd.DataFrame(rng.integers(2, size=(150, n_noise))).add_prefix("flag"))
    return bayesrank.rank(frame, y.rename("y"), adjust="batch", nonlinear=True, rng=0, **options)


def in_bounded_memory(**options):
    with pytest.MonkeyPatch.context() as patch:
        for name in ("EXACT_CELLS", "TRACKED_CELLS", "FEWEST_TRACKED"):
            patch.setattr(recorder, name, 5)
        ranking = synthetic(20, **options)
    assert "To bound memory" in " ".join(ranking.notes)
    return ranking


def logistic_with_gaps():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(80, 3))
    y = np.where(2 * X[:, 0] + rng.logistic(size=80) > 0, "ill", "well")
    X[:8, 1] = np.nan
    return bayesrank.rank(X, y, draws=100, chains=1, rng=0)


MAKERS = {
    "whole": lambda: synthetic(2, prior="ridge", draws=200),
    "bounded": lambda: in_bounded_memory(prior="ridge", draws=200),
    "logistic": logistic_with_gaps,
    "foreign": lambda: bayesrank.rank_draws(np.random.default_rng(2).normal(size=(2, 60, 4))),
}


@pytest.fixture(scope="module", params=MAKERS)
def pair(request, tmp_path_factory):
    original, path = MAKERS[request.param](), tmp_path_factory.mktemp("saved") / "ranking"
    original.save(path)
    return original, bayesrank.load(path)


def answers(ranking):
    """Every query's answer, or the words of its refusal."""
    names = list(ranking.table.index)
    queries = [
        lambda: ranking.coef_draws,
        lambda: (ranking.converged, ranking.notes, ranking.coef_names),
        lambda: (ranking.warnings, ranking._contents.facts.notes, ranking.fit.to_dict()),
        lambda: ranking.effects().to_dict(),
        lambda: (repr(ranking), ranking._repr_html_()),
        lambda: (as_csv(ranking._contents), as_json(ranking._contents)),
        lambda: [ranking.prob_top(k).to_dict() for k in (1, 2, 10)],
        lambda: [ranking.prob_outranks(names[0], name) for name in names],
        lambda: ranking.prob_outranks(*names[-2:]),
        lambda: ranking.simultaneous_intervals().to_dict(),
        lambda: ranking.simultaneous_intervals(2, level=0.8).to_dict(),
        lambda: ranking.top_set(2),
        lambda: ranking.top_set(10),
        lambda: ranking.tiers().to_dict(),
    ]
    for query in queries:
        try:
            yield query()
        except InputError as error:
            yield str(error)


def test_every_query_has_the_same_answer(pair):
    original, loaded = pair
    pd.testing.assert_frame_equal(loaded.table, original.table, check_exact=True)
    np.testing.assert_equal(list(answers(loaded)), list(answers(original)))


def test_arviz_gets_the_same_draws(pair):
    pytest.importorskip("arviz")
    original, loaded = (ranking.to_arviz().posterior for ranking in pair)
    assert loaded.equals(original)


@pytest.mark.parametrize("pair", ["whole", "bounded"], indirect=True)
@pytest.mark.parametrize(
    "kind", sorted(set(KINDS) - {"signals", "pairs", "classes", "incidence", "calibration"})
)
def test_every_plot_has_the_same_bytes(pair, kind, tmp_path):
    paths = tmp_path / "original.svg", tmp_path / "loaded.svg"
    for ranking, path in zip(pair, paths, strict=True):
        write_plot(ranking._contents, kind, 1 if kind in ("curves", "traces") else 7, path)
    assert paths[0].read_bytes() == paths[1].read_bytes()


def test_saving_again_gives_the_same_bytes(pair, tmp_path):
    for name, ranking in zip("ab", pair, strict=True):
        ranking.save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize("name", ["version-1.rank", "version-1-bounded.rank"])
def test_version_1_files_still_open(name, tmp_path):
    ranking = bayesrank.load(SAVED / name)
    assert ranking.top_set(3) == ["dose", "âge", "site"]
    assert ranking.prob_outranks("dose", ranking.table.index[-1]) == 1
    assert ranking.table["importance"]["dose"] == pytest.approx(9, rel=0.2)
    assert ranking.table["nonlinear"]["âge"] > 0.9
    site = ranking._contents.term_draws(np.array([ranking.coef_names.index("site[c]")]))
    assert site.mean() == pytest.approx(2, abs=0.3)
    assert ranking.effects().estimate["site[c]"] == pytest.approx(2, abs=0.3)
    assert ranking.fit.dropna().to_dict() == {"rows": 150}
    ranking.save(tmp_path / "again")
    for each in (ranking, bayesrank.load(tmp_path / "again")):
        with pytest.raises(InputError, match="must be refitted"):
            each.predict(np.zeros((1, 3)))
    ranking.report(tmp_path / "report.html")
    assert "Plot: Effect curves" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def good():
    return (SAVED / "version-1.rank").read_bytes()


def replaced(data, name, change):
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(result, "w") as new:
        for member in old.namelist():
            content = old.read(member)
            new.writestr(member, change(content) if member == name else content)
    return result.getvalue()


def refusal(data, folder):
    (folder / "file").write_bytes(data)
    with pytest.raises(InputError) as caught:
        bayesrank.load(folder / "file")
    return str(caught.value).removeprefix(str(folder / "file"))


def test_a_file_cut_anywhere_is_called_truncated(good, tmp_path):
    for length in [0, 3, 40, 64, *range(100, len(good), 1999), len(good) - 1]:
        assert refusal(good[:length], tmp_path).startswith(" is truncated or damaged")


def test_one_changed_number_is_noticed(good, tmp_path):
    at = good.index(b"draws/effects.npy") + 300
    assert "damaged" in refusal(good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :], tmp_path)


def test_a_newer_file_asks_for_an_upgrade(good, tmp_path):
    newer = json.dumps({"format": "bayesrank", "format_version": storage.VERSION + 1})
    assert "upgrade" in refusal(replaced(good, "manifest.json", lambda _: newer), tmp_path)


def test_the_warnings_of_a_version_1_file_are_still_warnings(good, tmp_path):
    leak = "All but a copy of the target: 'dose'."
    noted = replaced(
        good, "manifest.json", lambda m: m.replace(b'"notes": [', f'"notes": ["{leak}", '.encode())
    )
    (tmp_path / "file").write_bytes(noted)
    assert bayesrank.load(tmp_path / "file").warnings == [leak]


def test_members_of_a_later_release_are_ignored(pair, tmp_path):
    def extended(text):
        manifest = json.loads(text)
        for part in filter(None, (manifest, *map(manifest.get, ("facts", "fit", "model")))):
            part["later"] = 1
        return json.dumps(manifest)

    pair[0].save(path := tmp_path / "file")
    path.write_bytes(replaced(path.read_bytes(), "manifest.json", extended))
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("draws/later.npy", b"")
    np.testing.assert_equal(list(answers(bayesrank.load(path))), list(answers(pair[0])))


def test_other_files_are_not_called_damaged(tmp_path):
    np.savez(arrays := io.BytesIO(), x=np.arange(99))
    for data in (b"a,b\n1,2\n", arrays.getvalue()):
        assert refusal(data, tmp_path).startswith(" is not a saved ranking")
    with pytest.raises(InputError, match="Cannot open"):
        bayesrank.load(tmp_path / "absent")


def test_a_pickled_array_is_refused(good, tmp_path):
    np.save(pickled := io.BytesIO(), np.arange(5).astype(object))
    assert "pickle" in refusal(replaced(good, "order.npy", lambda _: pickled.getvalue()), tmp_path)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    ranking, path = bayesrank.load(SAVED / "version-1.rank"), tmp_path / "kept"
    path.write_text("old")
    monkeypatch.setattr(np.lib.format, "write_array", full_disk)
    with pytest.raises(InputError, match="No space"):
        ranking.save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
