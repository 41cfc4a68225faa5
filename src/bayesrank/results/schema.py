"""Which keys and arrays a saved ranking has. docs/contributing/format.md describes them.

Every saved name is spelt out here, so renaming a field cannot change the format. A new member must
be optional: a reader does without one that is absent, and ignores one that it does not know.
"""

from dataclasses import replace
from itertools import starmap
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._support.arrays import Array
from bayesrank._support.notes import Note
from bayesrank.design.depth import Depth
from bayesrank.draws.kept import Draws
from bayesrank.draws.tail import Tail
from bayesrank.measures.fallback import Fallback
from bayesrank.posterior.whole import Spread
from bayesrank.read.files.options import Habits
from bayesrank.read.lags import Lags
from bayesrank.results.contents import Contents, Facts, ModelFit
from bayesrank.results.incidence import Baseline
from bayesrank.results.latest import Latest
from bayesrank.results.noise import Noise
from bayesrank.results.predictor import FittedEffect, Predictor
from bayesrank.selection.fewest import Fewest
from bayesrank.selection.marks import Marks
from bayesrank.selection.neighbours import Neighbours
from bayesrank.terms.dataset import Curves, TermTable
from bayesrank.terms.encoder import Encoder
from bayesrank.terms.encoding import Expansion
from bayesrank.terms.filling import Filler
from bayesrank.terms.term import (
    Between,
    Contrasts,
    Curve,
    Cycle,
    FarTail,
    Levels,
    Missing,
    Pair,
    Spike,
    Steps,
    Term,
    Varying,
)

FACTS = (
    *("order", "level", "converged", "notes", "version", "target", "classes", "n_rows", "family"),
    *("prior", "prior_settings", "adjusted", "imputations", "seed", "exact", "evidence"),
    *("standing_out", "near_copies"),
)
LATER_FACTS = ("measure", "robust", "model", "extremes", "modifiers_of")
FALLBACK = ("kind", "features", "figures", "signs", "ranks")
FIT = (
    "events",
    "r2",
    "r2_low",
    "r2_high",
    "heldout",
    "folds",
    "cluster_share",
    "concordance",
    "detectable",
    "heldout_low",
    "heldout_high",
    "calibration",
)
MODEL = ("outcome", "centre", "scale", "parameter_names", "largest", "limits")
HABITS = ("na", "decimal", "units", "alleles")
RANDOM_EFFECT = ("column", "labels", "new_variance", "covariate", "centre", "scale", "variance")
LATEST = (
    *("memory", "has_echoes", "column", "origin", "date_format", "slope", "centre", "unit"),
    *("labels", "times", "errors", "level", "variance", "step", "slope_variance"),
    *("time_variance", "wander"),
)
DEPTH = ("column", "least")
LAGS = ("counts", "time", "units", "step")
EXPANSION = ("levels", "origin", "fill", "date_format", "missing_codes", "bounds", "scores")
_ANY_ADDED = ("is_chosen", "support", "terms", "beside", "projection")
ADDED: dict[str, tuple[Any, tuple[str, ...]]] = {
    "curve": (Curve, ("column", "knots", "pole", "first_knot", *_ANY_ADDED)),
    "steps": (Steps, ("column", "edges", *_ANY_ADDED)),
    "levels": (Levels, ("column", "values", *_ANY_ADDED)),
    "contrasts": (Contrasts, ("column", "values", "levels", *_ANY_ADDED)),
    "cycle": (Cycle, ("column", "name", "phase", "harmonics", *_ANY_ADDED)),
    "between": (Between, ("column", "means", "line", *_ANY_ADDED)),
    "varying": (Varying, ("column", "centres", "levels", *_ANY_ADDED)),
    "gap": (Missing, ("column", *_ANY_ADDED)),
    "spike": (Spike, ("column", "value", *_ANY_ADDED)),
    "tail": (FarTail, ("column", "value", "side", "spikes", *_ANY_ADDED)),
    "pair": (Pair, ("name", "sides", "values", "is_ranked", "side_terms", *_ANY_ADDED)),
}
ARRAYS = {
    "draws": ("tracked", "ranks", "effects", "extra_ids", "extras", "monitors"),
    "tail": ("leaders", "edges", "counts"),
    "neighbours": ("starts", "others", "correlations", "alignments"),
    "terms": ("source", "unit", "feature", "is_yes_no", "is_added", "noes"),
    "curves": ("feature", "terms", "grid", "basis"),
    "encoder": ("first_terms", "centres"),
    "depth": ("counts", "weights", "means"),
    "filler": ("known", "terms", "predictors", "correlations", "spreads"),
    "spread": ("terms", "intercepts", "parameters", "variances"),
    "baseline": ("times", "hazards", "scores", "competing", "variances", "centres"),
    "fewest": ("features", "kept"),
    "noise": ("knots", "quantiles"),
}
MEASURED = ("measured", "importances")
SHARED = ("intercepts", "parameters", "variances")


def _members(part: object, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(part, name) for name in names}


def _known(saved: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: saved[name] for name in names if name in saved}


def facts_as_json(facts: Facts) -> dict[str, Any]:
    return _members(facts, FACTS) | {"notes": [note.text for note in facts.notes]}


def fit_as_json(fit: ModelFit) -> dict[str, Any]:
    figures = _members(fit, FIT).items()
    return {k: value if value is not None and np.isfinite(value) else None for k, value in figures}


def _model_as_json(predictor: Predictor) -> dict[str, Any]:
    encoder = predictor.encoder
    expansions = [
        {"column": j} | _members(each, EXPANSION) for j, each in encoder.expansions.items()
    ]
    columns = {"columns": list(encoder.columns), "n_in_x": encoder.n_in_x, "expansions": expansions}
    columns["random_effects"] = [_members(e, RANDOM_EFFECT) for e in predictor.random_effects]
    columns["habits"] = _members(predictor.habits, HABITS)
    columns["latest"] = predictor.latest and _members(predictor.latest, LATEST)
    columns["lags"] = predictor.lags and _members(predictor.lags, LAGS)
    columns["event"] = predictor.event
    columns["depth"] = encoder.depth and _members(encoder.depth, DEPTH)
    if predictor.baseline is not None:
        columns["baseline"] = _members(predictor.baseline, ("strata", "groups"))
    columns["added"] = [_members(each, ("kind", *ADDED[each.kind][1])) for each in encoder.added]
    return _members(predictor, MODEL) | columns


def manifest_of(contents: Contents) -> dict[str, Any]:
    return {
        "facts": facts_as_json(contents.facts) | _members(contents.facts, LATER_FACTS),
        "effect_unit": contents.effect_unit,
        "columns": list(contents.table.columns),
        "features": list(contents.table.index),
        "terms": list(contents.terms.names),
        "curves": list(contents.curves.names),
        "notes": [_members(n, ("kind", "severity", "columns")) for n in contents.facts.notes],
        "fit": fit_as_json(contents.facts.fit),
        "standby": contents.facts.fallback and _members(contents.facts.fallback, FALLBACK),
        "model": None if contents.predictor is None else _model_as_json(contents.predictor),
        "joint": contents.joint and manifest_of(contents.joint),
    }


def arrays_of(contents: Contents) -> dict[str, Array]:
    draws, predictor = contents.draws, contents.predictor
    arrays = {"order": contents.order}
    arrays |= {f"table/{name}": column.to_numpy() for name, column in contents.table.items()}
    arrays |= {f"draws/{name}": draws.shared[name] for name in SHARED if name in draws.shared}
    if len(draws.measured):
        arrays |= {f"draws/{name}": getattr(draws, name) for name in MEASURED}
    parts: dict[str, object] = {"draws": draws, "tail": draws.tail}
    parts |= {"terms": contents.terms, "curves": contents.curves, "fewest": contents.fewest}
    if contents.joint is not None:
        arrays |= {f"joint/{name}": each for name, each in arrays_of(contents.joint).items()}
    if predictor is not None:
        arrays["terms/mean"], encoder = predictor.means, predictor.encoder
        parts |= {"encoder": encoder, "filler": encoder.filler, "spread": predictor.spread}
        parts |= {"baseline": predictor.baseline, "depth": encoder.depth, "noise": predictor.noise}
        for at, effect in enumerate(predictor.random_effects):
            arrays[f"random_effects/{at}"] = effect.means
            arrays[f"random_effects/{at}/left"] = effect.left
    if contents.class_ranks is not None:
        arrays["classes/ranks"] = contents.class_ranks
    if contents.calibration is not None:
        arrays["calibration"] = contents.calibration
    if contents.marks is not None:
        arrays["marks/matters"] = np.packbits(contents.marks.matters, axis=-1)
        arrays["marks/bars"] = contents.marks.thresholds
        parts["neighbours"] = contents.marks.neighbours
    for folder, part in parts.items():
        if part is not None:
            arrays |= {f"{folder}/{k}": v for k, v in _members(part, ARRAYS[folder]).items()}
    return arrays


def _facts(manifest: dict[str, Any]) -> Facts:
    facts = {name: manifest["facts"][name] for name in FACTS}
    facts["notes"] = [
        Note(note["kind"], text, tuple(note["columns"]), note["severity"])
        for text, note in zip(facts["notes"], manifest["notes"], strict=True)
    ]
    facts |= {name: manifest["facts"][name] for name in LATER_FACTS if name in manifest["facts"]}
    if saved := manifest.get("standby"):
        facts["fallback"] = Fallback(**{name: saved[name] for name in FALLBACK})
    return Facts(**facts, fit=ModelFit(**{k: manifest.get("fit", {}).get(k) for k in FIT}))


def _expansion(saved: dict[str, Any], columns: Array) -> Expansion:
    return Expansion(columns[saved["column"]], **{name: saved.get(name) for name in EXPANSION})


def _added(saved: dict[str, Any]) -> Term:
    kind, names = ADDED[saved["kind"]]
    return kind(**_known(saved, names))


class _Within(dict[str, Array]):
    """The arrays in one folder."""

    def __init__(self, arrays: dict[str, Array], folder: str) -> None:
        self._arrays, self._folder = arrays, folder

    def __contains__(self, name: object) -> bool:
        return f"{self._folder}{name}" in self._arrays

    def __missing__(self, name: str) -> Array:
        return self._arrays[self._folder + name]


def contents_from(manifest: dict[str, Any], arrays: dict[str, Array]) -> Contents:
    def folder(name: str) -> dict[str, Any]:
        return {member: arrays[f"{name}/{member}"] for member in ARRAYS[name]}

    def optional(name: str) -> Array | None:
        return arrays[name] if name in arrays else None  # noqa: SIM401 (they are read lazily)

    def present(name: str) -> dict[str, Any]:
        members = {member: optional(f"{name}/{member}") for member in ARRAYS[name]}
        return {member: values for member, values in members.items() if values is not None}

    def random_effect(at: int, saved: dict[str, Any]) -> FittedEffect:
        effect = FittedEffect(means=arrays[f"random_effects/{at}"], **_known(saved, RANDOM_EFFECT))
        left = optional(f"random_effects/{at}/left")
        return effect if left is None else replace(effect, left=left)

    def predictor(model: dict[str, Any]) -> Predictor:
        columns = np.array(model["columns"], object)
        encoder = Encoder(
            columns,
            model["n_in_x"],
            expansions={each["column"]: _expansion(each, columns) for each in model["expansions"]},
            filler=Filler(**folder("filler")),
            added=list(map(_added, model["added"])),
            **folder("encoder"),
        )
        if saved := model.get("depth"):
            depth = Depth(**{name: saved[name] for name in DEPTH}, **folder("depth"))
            encoder = replace(encoder, depth=depth)
        spread = Spread(**folder("spread")) if "spread/terms" in arrays else None
        settings: dict[str, Any] = {name: model.get(name) for name in MODEL}
        settings["random_effects"] = list(
            starmap(random_effect, enumerate(model["random_effects"]))
        )
        if saved := model.get("habits"):
            settings["habits"] = Habits(**{name: saved[name] for name in HABITS})
        if saved := model.get("latest"):
            settings["latest"] = Latest(**_known(saved, LATEST))
        if saved := model.get("lags"):
            settings["lags"] = Lags(**{name: saved[name] for name in LAGS})
        if saved := model.get("baseline"):
            settings["baseline"] = Baseline(
                strata=saved["strata"], groups=saved["groups"], **present("baseline")
            )
        if noise := present("noise"):
            settings["noise"] = Noise(**noise)
        settings["event"] = model.get("event", {})
        return Predictor(encoder, means=arrays["terms/mean"], spread=spread, **settings)

    def marks() -> Marks:
        neighbours = Neighbours(**folder("neighbours"))
        matters = np.unpackbits(arrays["marks/matters"], axis=-1, count=len(neighbours.starts) - 1)
        has_thresholds = "marks/bars" in arrays
        thresholds = arrays["marks/bars"] if has_thresholds else np.full(matters.shape[-1], np.inf)
        return Marks(matters.view(bool), neighbours, thresholds)

    index = pd.Index(np.array(manifest["features"], object), name="feature")
    tail = Tail(**folder("tail")) if len(arrays["draws/tracked"]) < len(index) else None
    shared = {name: arrays[f"draws/{name}"] for name in SHARED if f"draws/{name}" in arrays}
    measured = {name: arrays[f"draws/{name}"] for name in MEASURED if f"draws/{name}" in arrays}
    return Contents(
        pd.DataFrame(
            {name: arrays[f"table/{name}"] for name in manifest["columns"]},
            index,
        ),
        arrays["order"],
        Draws(**folder("draws"), tail=tail, shared=shared, **measured),
        manifest["effect_unit"],
        TermTable(np.array(manifest["terms"], object), **folder("terms")),
        Curves(np.array(manifest["curves"], object), **folder("curves")),
        _facts(manifest),
        predictor(manifest["model"]) if manifest.get("model") else None,
        marks() if "marks/matters" in arrays else None,
        optional("classes/ranks"),
        optional("calibration"),
        Fewest(**folder("fewest")) if "fewest/kept" in arrays else None,
        contents_from(joint, _Within(arrays, "joint/"))
        if (joint := manifest.get("joint"))
        else None,
    )
