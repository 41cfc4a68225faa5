"""Sets of flags that several commands take, each as one parameter.

Typer reads a command's flags from its signature, so `with_flag_sets` writes the sets out there.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

from bayesrank._support import defaults
from bayesrank.cli import _flags as flags
from bayesrank.cli._output import Destinations


@dataclass(frozen=True)
class FlagSet:
    """Marks a parameter that stands for the flags of `build`, and is given its result."""

    build: Callable[..., Any]
    without: tuple[str, ...] = ()

    @property
    def parameters(self) -> list[Parameter]:
        every = signature(self.build).parameters.values()
        return [parameter for parameter in every if parameter.name not in self.without]


def with_flag_sets(command: Callable[..., None]) -> Callable[..., None]:
    sets: dict[str, FlagSet] = {}
    parameters = []
    for name, parameter in signature(command).parameters.items():
        mark = parameter.annotation.__metadata__[0]
        if isinstance(mark, FlagSet):
            sets[name] = mark
            parameters += mark.parameters
        else:
            parameters.append(parameter)

    @wraps(command)
    def run(**given: Any) -> None:
        for name, flag_set in sets.items():
            own = {flag.name: given.pop(flag.name) for flag in flag_set.parameters}
            given[name] = flag_set.build(**own)
        command(**given)

    by_keyword = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in parameters]
    run.__signature__ = Signature(by_keyword)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def outputs(
    form: flags.Format = None,
    output: flags.Output = None,
    top: flags.Top = None,
    report: flags.Report = None,
    plot: flags.Plot = None,
    plot_kind: flags.PlotKind = "ranks",
    effects: flags.Effects = None,
    per: flags.Per = None,
    signals: flags.Signals = None,
    by_class: flags.ByClass = None,
    fewest: flags.Fewest = None,
    save: flags.Save = None,
) -> Destinations:
    steps = flags.steps(per)
    return Destinations(
        form, output, top, report, plot, plot_kind, save, effects, steps, signals, by_class, fewest
    )


def _reading(
    sheet: flags.Sheet = None,
    na: flags.Na = None,
    sep: flags.Sep = None,
    decimal: flags.Decimal = None,
    encoding: flags.Encoding = None,
    header: flags.Header = None,
    transpose: flags.Transpose = False,
) -> dict[str, Any]:
    """Arguments for `ReadOptions`, which is imported later, as it brings in pandas."""
    return {
        "sheet": sheet,
        "na": tuple(na or ()),
        "sep": sep,
        "decimal": decimal,
        "encoding": encoding,
        "header": header,
        "transpose": transpose,
    }


def _running(
    draws: flags.Draws = None,
    max_seconds: flags.MaxSeconds = None,
    chains: flags.Chains = defaults.CHAINS,
    seed: flags.Seed = 0,
    n_jobs: flags.Jobs = None,
    progress: flags.Progress = True,
) -> dict[str, Any]:
    """Arguments for `rank` and `rank_summary`."""
    return {
        "draws": draws,
        "max_seconds": max_seconds,
        "chains": chains,
        "rng": seed,
        "n_jobs": n_jobs,
        "progress": progress,
    }


Reading = Annotated[dict[str, Any], FlagSet(_reading)]
Running = Annotated[dict[str, Any], FlagSet(_running)]
