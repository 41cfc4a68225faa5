"""The flags, and their help."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from bayesrank._support.errors import InputError

NO_VALUE = ""  # Typer would show "<bool>", which invites "--nonlinear true"
COMMON = None  # the help's first panel


class OnceOnly(TyperCommand):
    """Click would keep the last value of a flag that is given twice."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = self.make_parser(ctx).parse_args(list(args))[2]
        for flag in given:
            if given.count(flag) > 1 and not flag.multiple:
                raise InputError(
                    f"{' or '.join(flag.opts + flag.secondary_opts)} was given twice. It takes "
                    "one value."
                )
        return super().parse_args(ctx, args)


def _flag(panel: str | None, help: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel=panel)


def pairs(flag: str, given: list[str] | None, form: str) -> dict[str, str]:
    """NAME=VALUE flags. Commas separate them, unless they are part of a name or a value."""
    found: dict[str, str] = {}
    for text in given or ():
        parts = text.split(",")
        if not all("=" in part for part in parts):
            parts = [text]
        for part in parts:
            name, _, value = map(str.strip, part.partition("="))
            if not name or not value:
                raise InputError(f"{flag} needs {form}, not {part!r}.")
            if found.setdefault(name, value) != value:
                raise InputError(
                    f"{flag} gives {name!r} both {found[name]!r} and {value!r}. Give one."
                )
    return found


def steps(given: list[str] | None) -> dict[str, float]:
    texts = pairs("--per", given, "COLUMN=STEP")
    try:
        return {name: float(text) for name, text in texts.items()}
    except ValueError:
        raise InputError("--per needs a number for each column, such as age=10.") from None


Saved = Annotated[Path, typer.Argument(help="A file that --save wrote.", metavar="SAVED")]
File = Annotated[
    str,
    typer.Argument(
        help="CSV, TSV, Excel, Parquet, Stata, SPSS, SAS, .h5ad or .bed; - for standard input.",
        metavar="FILE",
    ),
]
Target = Annotated[
    str, typer.Option("--target", "-t", help="The column to explain, or 'last'.", metavar="COLUMN")
]

Scores = Annotated[
    str, typer.Argument(help="A table of variants with z-scores, or BETA and SE.", metavar="FILE")
]
Ld = Annotated[
    Path,
    typer.Option(help="Their signed correlations: a square table, pairs or .npy.", metavar="FILE"),
]
Rows = Annotated[
    int | None,
    typer.Option(
        "--n", "-n", help="The rows behind the z-scores, if the table lacks them.", metavar="N"
    ),
]
ZColumn = Annotated[
    str | None, _flag("Reading", "The z-scores or effects, if not found.", "COLUMN")
]
IdColumn = Annotated[str | None, _flag("Reading", "The variants' names, if not found.", "COLUMN")]
LdAllele = Annotated[
    str, _flag("Reading", "The allele that --ld counts: auto, effect, alt or minor.", "ALLELE")
]

Adjust = Annotated[
    list[str] | None, _flag(COMMON, "Confounders: in the model, but not ranked.", "COLUMNS")
]
Exclude = Annotated[list[str] | None, _flag(COMMON, "Left out.", "COLUMNS")]
Categorical = Annotated[
    list[str] | None, _flag("Columns", "Labels, though written as numbers.", "COLUMNS")
]
Keep = Annotated[
    list[str] | None, _flag("Columns", "Taken as they are: never set aside or mended.", "COLUMNS")
]
Groups = Annotated[
    Path | None,
    _flag("Columns", "Columns that share one rank: lines of 'group,column', JSON or GMT.", "FILE"),
]
Offset = Annotated[
    str | None, _flag("Columns", "Added to the predictor: log(exposure) for counts.", "COLUMN")
]
Missing = Annotated[str, _flag("Columns", "impute, indicator, drop (the rows) or error.", "NAME")]
Positive = Annotated[
    str | None, _flag("Columns", "The positive class, or the event's code.", "LABEL")
]
Reference = Annotated[
    list[str] | None,
    _flag("Columns", "The level that a column's others are compared with.", "COLUMN=LEVEL"),
]

Prior = Annotated[
    str, _flag("Model", "auto, horseshoe, horseshoe+, adaptive, lasso or ridge.", "NAME")
]
Expected = Annotated[
    float | None, _flag("Model", "A guess at how many features matter (horseshoe priors).", "N")
]
Slab = Annotated[
    float | None, _flag("Model", "A soft cap on standardised effects; inf for none.", "SD")
]
Family = Annotated[
    str,
    _flag(
        "Model",
        "auto, gaussian, student_t, laplace, logistic, multinomial, poisson, negbin, gamma, "
        "fractional, hurdle, ordinal "
        "or cox.",
        "NAME",
    ),
]
Nonlinear = Annotated[
    bool | None,
    _flag("Model", "Curve every number, or none. Default: where the data show it.", NO_VALUE),
]
Curve = Annotated[
    list[str] | None, _flag("Model", "Curve just these columns. Repeatable.", "COLUMN")
]
Interactions = Annotated[
    bool | None,
    _flag(
        "Model",
        "Rank pairs as features, or fit none. Default: count them with their columns.",
        NO_VALUE,
    ),
]
Pair = Annotated[
    list[str] | None, _flag("Model", "Rank this interaction, with no search. Repeatable.", "A,B")
]
Robust = Annotated[
    bool, _flag("Model", "Intervals that hold though the model's noise is wrong.", NO_VALUE)
]
Measure = Annotated[str, _flag(COMMON, "effect, share of the target's variance, or alone.", "NAME")]
ModifiersOf = Annotated[
    str | None, _flag("Model", "Rank what changes this column's effect.", "COLUMN")
]
Model = Annotated[str, _flag(COMMON, "boosting, forest or linear.", "NAME")]
ModelFolds = Annotated[int, _flag("Model", "How many copies to fit, each without some rows.", "K")]
Order = Annotated[str, _flag("Model", "importance, or q75 (75th percentile of rank).", "NAME")]
Level = Annotated[float, _flag("Model", "The probability that an interval holds.", "P")]
Folds = Annotated[int | None, _flag("Model", "Also score on held-out rows, in K folds.", "K")]

Draws = Annotated[int | None, _flag("Running", "Draws to keep. Default: until converged.", "N")]
MaxSeconds = Annotated[float | None, _flag("Running", "Stop sampling after this long.", "S")]
Chains = Annotated[int, _flag("Running", "Independent chains.", "N")]
Seed = Annotated[int, _flag("Running", "One seed gives one result.", "N")]
Jobs = Annotated[int | None, _flag("Running", "Cores to use. Default: all.", "N")]
Progress = Annotated[bool, _flag("Running", "Report on long work.", NO_VALUE)]
Scheduler = Annotated[str | None, _flag("Running", "Run on this Dask cluster.", "ADDRESS")]

Format = Annotated[
    str | None,
    _flag("Output", "table, csv or json. Default: table, or as -o ends.", "NAME", "--format"),
]
Output = Annotated[Path | None, _flag(COMMON, "Write the result here.", "FILE", "--output", "-o")]
Top = Annotated[
    int | None, _flag("Output", "Features in the printed table and plot. Default: 20.", "N")
]
Report = Annotated[Path | None, _flag(COMMON, "Write an HTML report.", "FILE")]
Plot = Annotated[Path | None, _flag(COMMON, "Write a .png, .svg or .pdf plot.", "FILE")]
PlotKind = Annotated[
    str,
    _flag(
        "Output",
        "ranks, importance, heatmap, coefficients, curves, pairs, traces, signals, classes, "
        "incidence, calibration or fewest.",
        "NAME",
    ),
]
Effects = Annotated[Path | None, _flag("Output", "Write every term's effect as CSV.", "FILE")]
Signals = Annotated[
    Path | None, _flag("Output", "Write the sets of features that hold an effect as CSV.", "FILE")
]
Fewest = Annotated[
    Path | None, _flag("Output", "Write the order that best rebuilds the fit as CSV.", "FILE")
]
ByClass = Annotated[Path | None, _flag("Output", "Write each class's ranks as CSV.", "FILE")]
Per = Annotated[
    list[str] | None, _flag("Output", "The unit of an effect, such as age=10.", "COLUMN=STEP")
]
Time = Annotated[
    float | None, _flag("Output", "For survival: the chance of the event by this time.", "T")
]
Interval = Annotated[float | None, _flag(COMMON, "Add intervals of this probability.", "P")]
Scored = Annotated[
    str | None, _flag(COMMON, "The target. Default: as in the fit.", "COLUMN", "--target", "-t")
]
Row = Annotated[
    str | None, _flag(COMMON, "Only the row that has this label in the output.", "LABEL")
]
Save = Annotated[Path | None, _flag(COMMON, "Save the ranking for show and predict.", "FILE")]

Sheet = Annotated[str | None, _flag("Reading", "An Excel sheet's name or number.", "NAME")]
Na = Annotated[list[str] | None, _flag("Reading", "A code for missing, such as -200.", "CODE")]
Sep = Annotated[str | None, _flag("Reading", "The separator, if it is not found.", "CHAR")]
Decimal = Annotated[str | None, _flag("Reading", "The decimal mark, . or ,", "CHAR")]
Encoding = Annotated[str | None, _flag("Reading", "The text encoding.", "NAME")]
Header = Annotated[str | None, _flag("Reading", "The line with the names, or none.", "LINE")]
Transpose = Annotated[bool, _flag("Reading", "Features are in rows.", NO_VALUE, "--transpose")]
Pheno = Annotated[Path | None, _flag("Reading", "Phenotypes, joined by sample ID.", "FILE")]
Covar = Annotated[Path | None, _flag("Reading", "Covariates, joined by sample ID.", "FILE")]
