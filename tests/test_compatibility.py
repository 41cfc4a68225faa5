"""Programs written against a release keep working.

`released.json` is what `interface` gave at the latest release, 8bac593. Later releases may only add
to it, and new table columns and JSON keys go after the old ones. Default values may change.
"""

import inspect
import json
from pathlib import Path

import numpy as np
import pytest
import typer

import bayesrank
from bayesrank.cli._app import app
from bayesrank.results.export import as_json

pytestmark = pytest.mark.filterwarnings("ignore::bayesrank.ConvergenceWarning")


def public_objects():
    for module in (bayesrank, bayesrank.priors, bayesrank.experiments):
        for name in module.__all__:
            yield f"{module.__name__}.{name}", getattr(module, name)
    for name, member in vars(bayesrank.Ranking).items():
        if not name.startswith("_"):
            yield f"Ranking.{name}", member
    yield "BayesianRankSelector.fit", bayesrank.BayesianRankSelector.fit


def _need(is_required):
    return "required" if is_required else "optional"


def arguments(value):
    is_made_by_users = inspect.isclass(value) and issubclass(
        value, bayesrank.priors.Prior | bayesrank.BayesianRankSelector
    )
    if not (inspect.isfunction(value) or is_made_by_users):
        return {}
    return {
        each.name: [
            "keyword" if each.kind == each.KEYWORD_ONLY else at,
            _need(each.default is each.empty),
        ]
        for at, each in enumerate(inspect.signature(value).parameters.values())
    }


def flags(command):
    return {
        flag: _need(each.required)
        for each in command.params
        for flag in (*each.opts, *each.secondary_opts)
    }


def outputs():
    X = np.random.default_rng(0).normal(size=(40, 2))
    quick = {"prior": "ridge", "draws": 20, "chains": 1, "rng": 0}
    rankings = {
        family: bayesrank.rank(X, np.arange(40) % 2, family=family, **quick)
        for family in ("gaussian", "logistic", "multinomial", "poisson")
    }
    rankings["nonlinear"] = bayesrank.rank(X, np.arange(40) % 3, nonlinear=True, **quick)
    rankings["rank_draws"] = bayesrank.rank_draws(X)
    for name, ranking in rankings.items():
        page = json.loads(as_json(ranking._contents))
        yield f"{name} table", list(ranking.table.reset_index())
        yield f"{name} JSON", list(page)
        yield f"{name} JSON row", list(page["features"][0])
        assert all(type(note) is str for note in [*ranking.notes, *page["notes"]])


def interface():
    program = typer.main.get_command(app)
    commands = {"bayesrank": program, **program.commands}
    return {
        "names": {name: arguments(value) for name, value in public_objects()},
        "commands": {name: flags(command) for name, command in commands.items()},
        "outputs": dict(outputs()),
    }


@pytest.fixture(scope="module")
def then_and_now():
    return json.loads(Path(__file__).with_name("released.json").read_text()), interface()


@pytest.mark.parametrize("part", ["names", "commands"])
def test_arguments_and_flags_keep_their_names_and_places(then_and_now, part):
    then, now = (each[part] for each in then_and_now)
    for name, released in then.items():
        for key, value in released.items():  # what was required may have become optional
            assert now[name].get(key) in (
                value,
                json.loads(json.dumps(value).replace("required", "optional")),
            ), name
        added = [value for key, value in now[name].items() if key not in released]
        assert not [value for value in added if "required" in value], name


def test_columns_and_keys_keep_their_order(then_and_now):
    then, now = (each["outputs"] for each in then_and_now)
    assert {name: now[name][: len(keys)] for name, keys in then.items()} == then
