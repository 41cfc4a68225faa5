"""One file a check. Each reads the data or the fit, changes neither, and gives typed notes."""

from bayesrank._support.notes import Note
from bayesrank.checks import (
    background,
    day_numbers,
    determined,
    ends,
    evidence,
    influence,
    late_dates,
    leaks,
    near_copies,
    outliers,
    perfect_fit,
    shared_label,
    slab,
    study_design,
    ties,
)
from bayesrank.checks.fitted import Fitted

__all__ = ["CHECKS", "Fitted", "run_checks"]

CHECKS = [
    study_design.check,
    shared_label.check,
    day_numbers.check,
    outliers.check,
    ties.check,
    ends.check,
    determined.check,
    influence.check,
    slab.check,
    leaks.check,
    late_dates.check,
    perfect_fit.check,
    evidence.check,
    background.check,
    near_copies.check,
]


#: Those that read no single row, and so suit summary statistics.
CHECKS_WITHOUT_ROWS = [perfect_fit.check, evidence.check, background.check, near_copies.check]


def run_checks(fitted: Fitted) -> list[Note]:
    checks = CHECKS_WITHOUT_ROWS if fitted.table.outcome.study.summarised_rows else CHECKS
    return [note for check in checks for note in check(fitted)]
