"""Which keys and arrays a saved ranking has. docs/format.md describes them.

Every saved name is spelt out here, so renaming a field cannot change the format. A new member must
be optional: a reader does without one that is absent, and ignores one that it does not know.
"""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pandas as pd

from bayesrank._arrays import Array
from bayesrank._notes import Note, warning
from bayesrank.features.dataset import Curves, Terms
from bayesrank.features.encoder import Encoder
from bayesrank.features.encoding import Expansion
from bayesrank.features.filling import Filler
from bayesrank.features.pair_terms import Pair
from bayesrank.ranking.draws import Draws
from bayesrank.ranking.marks import Marks
from bayesrank.ranking.neighbours import Neighbours
from bayesrank.ranking.tail import Tail
from bayesrank.results.contents import Contents, Facts, ModelFit
from bayesrank.results.predictor import Clusters, Predictor, Spread

FACTS = (
    *("order", "level", "converged", "notes", "version", "target", "classes", "n_rows", "family"),
    *("prior", "prior_settings", "adjusted", "imputations", "seed", "exact", "evidence"),
    *("standing_out", "near_copies"),
)
FIT = ("events", "r2", "r2_low", "r2_high", "heldout", "folds", "cluster_share")
MODEL = ("outcome", "centre", "scale", "parameter_names")
PAIR = ("name", "sides", "values")
ARRAYS = {
    "draws": ("tracked", "ranks", "effects", "extra_ids", "extras", "monitors"),
    "tail": ("leaders", "edges", "counts"),
    "neighbours": ("starts", "others", "correlations", "alignments"),
    "terms": ("source", "unit", "feature"),
    "curves": ("feature", "first_term", "grid", "basis"),
    "encoder": ("first_terms", "centres"),
    "filler": ("terms", "predictors", "correlations", "spreads"),
    "spread": ("terms", "intercepts", "parameters"),
    "clusters": ("intercepts",),
}
SHARED = ("intercepts", "parameters")

# Format 1 kept only a note's text. These are the words with which that release began its warnings.
_FORMAT_1_WARNINGS = {
    "All but a copy of the target": "copy_of_target",
    "Enough alone to separate the classes": "separation",
    "The features fit the target perfectly": "perfect_fit",
    "There is no evidence that any feature matters": "no_evidence",
    "The sampler did not converge": "not_converged",
    "These draws may not have converged": "not_converged",
    "The counts are overdispersed": "overdispersion",
    "Rare classes say little": "rare_classes",
    "Over half of the values are missing": "mostly_missing",
    "Adjusted for the size of the numbers": "labels_as_numbers",
    "as a real value, though it stands apart": "missing_code",
}


def _members(part: object, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(part, name) for name in names}


def facts_as_json(facts: Facts) -> dict[str, Any]:
    return _members(facts, FACTS) | {"notes": [note.text for note in facts.notes]}


def fit_as_json(fit: ModelFit) -> dict[str, Any]:
    figures = _members(fit, FIT).items()
    return {k: value if value is not None and np.isfinite(value) else None for k, value in figures}


def _model_as_json(predictor: Predictor) -> dict[str, Any]:
    encoder = predictor.encoder
    expansions = [
        {
            "column": j,
            "levels": each.levels,
            "knots": None if each.knots is None else each.knots.tolist(),
            "origin": each.origin,
            "fill": each.fill,
        }
        for j, each in encoder.expansions.items()
    ]
    columns = {"columns": list(encoder.columns), "n_in_x": encoder.n_in_x, "expansions": expansions}
    if predictor.clusters is not None:
        columns["clusters"] = predictor.clusters.labels
    columns["pairs"] = [_members(pair, PAIR) for pair in encoder.pairs]
    return _members(predictor, MODEL) | columns


def manifest_of(contents: Contents) -> dict[str, Any]:
    return {
        "facts": facts_as_json(contents.facts),
        "effect_unit": contents.effect_unit,
        "columns": list(contents.table.columns),
        "features": list(contents.table.index),
        "terms": list(contents.terms.names),
        "curves": list(contents.curves.names),
        "notes": [_members(n, ("kind", "severity", "columns")) for n in contents.facts.notes],
        "fit": fit_as_json(contents.facts.fit),
        "model": None if contents.predictor is None else _model_as_json(contents.predictor),
    }


def arrays_of(contents: Contents) -> dict[str, Array]:
    draws, predictor = contents.draws, contents.predictor
    arrays = {"order": contents.order, "terms/is_yes_no": contents.terms.is_yes_no}
    arrays |= {f"table/{name}": column.to_numpy() for name, column in contents.table.items()}
    arrays |= {f"draws/{name}": draws.shared[name] for name in SHARED if name in draws.shared}
    parts: dict[str, object] = {"draws": draws, "tail": draws.tail}
    parts |= {"terms": contents.terms, "curves": contents.curves}
    if predictor is not None:
        arrays["terms/mean"], encoder = predictor.means, predictor.encoder
        parts |= {"encoder": encoder, "filler": encoder.filler, "spread": predictor.spread}
        parts["clusters"] = predictor.clusters
    if contents.marks is not None:
        arrays["marks/matters"] = np.packbits(contents.marks.matters, axis=-1)
        arrays["marks/bars"] = contents.marks.bars
        parts["neighbours"] = contents.marks.neighbours
    for folder, part in parts.items():
        if part is not None:
            arrays |= {f"{folder}/{k}": v for k, v in _members(part, ARRAYS[folder]).items()}
    return arrays


def _format_1_note(text: str) -> Note:
    kinds = [kind for words, kind in _FORMAT_1_WARNINGS.items() if words in text[:80]]
    return warning(kinds[0], text) if kinds else Note("untyped", text)


def _facts(manifest: dict[str, Any]) -> Facts:
    facts = {name: manifest["facts"][name] for name in FACTS}
    if "notes" in manifest:
        facts["notes"] = [
            Note(note["kind"], text, tuple(note["columns"]), note["severity"])
            for text, note in zip(facts["notes"], manifest["notes"], strict=True)
        ]
    else:
        facts["notes"] = list(map(_format_1_note, facts["notes"]))
    return Facts(**facts, fit=ModelFit(**{k: manifest.get("fit", {}).get(k) for k in FIT}))


def _expansion(saved: dict[str, Any], columns: Array) -> Expansion:
    knots = None if saved["knots"] is None else np.array(saved["knots"])
    return Expansion(
        columns[saved["column"]], saved["levels"], knots, saved["origin"], saved.get("fill")
    )


def contents_from(
    manifest: dict[str, Any], present: Collection[str], array: Callable[[str], Array]
) -> Contents:
    """`present` has the names of the file's arrays, and `array` reads one."""

    def folder(name: str) -> dict[str, Any]:
        return {member: array(f"{name}/{member}") for member in ARRAYS[name]}

    def predictor(model: dict[str, Any]) -> Predictor:
        columns = np.array(model["columns"], object)
        encoder = Encoder(
            columns,
            model["n_in_x"],
            expansions={each["column"]: _expansion(each, columns) for each in model["expansions"]},
            filler=Filler(**folder("filler")),
            pairs=[Pair(**{k: each[k] for k in PAIR}) for each in model.get("pairs", ())],
            **folder("encoder"),
        )
        spread = Spread(**folder("spread")) if "spread/terms" in present else None
        settings = {name: model[name] for name in MODEL}
        if "clusters" in model:
            settings["clusters"] = Clusters(model["clusters"], **folder("clusters"))
        return Predictor(encoder, means=array("terms/mean"), spread=spread, **settings)

    def marks() -> Marks:
        neighbours = Neighbours(**folder("neighbours"))
        matters = np.unpackbits(array("marks/matters"), axis=-1, count=len(neighbours.starts) - 1)
        no_bars = np.full(matters.shape[-1], np.inf)
        bars = array("marks/bars") if "marks/bars" in present else no_bars
        return Marks(matters.view(bool), neighbours, bars)

    index = pd.Index(np.array(manifest["features"], object), name="feature")
    tail = Tail(**folder("tail")) if len(array("draws/tracked")) < len(index) else None
    shared = {name: array(f"draws/{name}") for name in SHARED if f"draws/{name}" in present}
    terms = np.array(manifest["terms"], object)
    is_yes_no = (
        array("terms/is_yes_no") if "terms/is_yes_no" in present else np.zeros(len(terms), bool)
    )
    return Contents(
        pd.DataFrame({name: array(f"table/{name}") for name in manifest["columns"]}, index),
        array("order"),
        Draws(**folder("draws"), tail=tail, shared=shared),
        manifest["effect_unit"],
        Terms(terms, **folder("terms"), is_yes_no=is_yes_no),
        Curves(np.array(manifest["curves"], object), **folder("curves")),
        _facts(manifest),
        predictor(manifest["model"]) if manifest.get("model") else None,
        marks() if "marks/matters" in present else None,
    )
