"""A ranking as HTML: a page that stands alone, and a table for notebooks."""

from functools import cache

import jinja2
from markupsafe import Markup, escape

from bayesrank._support.files import StrPath, atomic_write, check_writable
from bayesrank._support.text import printable
from bayesrank.results.contents import Contents
from bayesrank.results.empty_shortlist import why_empty
from bayesrank.results.fit_line import fit_line
from bayesrank.results.report import figures, finding, methods, opening, second, signals, tables
from bayesrank.results.signals import leading_signals

NOTEBOOK_ROWS, NOTEBOOK_MEMBERS = 15, 4
REPORT_MEMBERS = 200


def _as_text(value: object) -> Markup:
    """Every value passes through here. A lone $ in a span cannot open a notebook's maths."""
    if isinstance(value, Markup):
        return value
    return escape(printable(value)).replace("$", Markup("<span>$</span>"))


@cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "templates"),
        autoescape=True,
        finalize=_as_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def write_report(contents: Contents, path: StrPath) -> None:
    check_writable(path)
    target = contents.facts.target
    title = "Feature ranking" if target is None else f"Feature ranking for {target}"
    if column := contents.facts.modifiers_of:
        title = f"What changes the effect of {column} on {target}"
    template = _templates().get_template("report.html")
    found = leading_signals(contents)
    page = template.render(
        title=escape(printable(title)),
        summary=methods.summary(contents),
        fit=fit_line(contents),
        leaders=opening.leaders(contents),
        standing=opening.standing(contents),
        fewest=opening.fewest(contents),
        second=second.second_measure(contents),
        explained=opening.explained(contents.facts),
        why_empty=why_empty(contents),
        missed=opening.missed(contents),
        changes=methods.changes(contents),
        classes=tables.classes(contents),
        context=opening.context(contents),
        references=opening.references(contents),
        finding=finding.describe(contents),
        figures=figures.figures(contents, found is not None),
        signals=None
        if found is None
        else signals.table(contents, found, len(found), REPORT_MEMBERS),
        table=tables.features(contents),
        terms=tables.terms(contents),
        facts=contents.facts,
        notes=[note.text for note in contents.facts.notes],
        citation=methods.CITATION,
        methods=methods.paragraph(contents, found is not None),
    )
    with atomic_write(path) as stream:
        stream.write(page.encode())


def notebook_table(contents: Contents) -> str:
    template = _templates().get_template("notebook.html")
    found = leading_signals(contents)
    return template.render(
        summary=methods.summary(contents),
        fit=fit_line(contents),
        target=contents.facts.target,
        positive=contents.facts.positive,
        why_empty=why_empty(contents),
        warnings=[note.text for note in contents.facts.warnings],
        signals=None
        if found is None
        else signals.table(contents, found, NOTEBOOK_ROWS, NOTEBOOK_MEMBERS),
        table=tables.compact(contents, NOTEBOOK_ROWS),
        classes=tables.classes(contents),
        notes=[note.text for note in contents.facts.notes if note.severity != "warning"],
    )
