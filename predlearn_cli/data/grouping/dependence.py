"""Whether a table's rows can be shuffled, or belong together as the rows of a unit or of a series do.

A simple model is fitted to a sample, and the question is whether rows that lie together share its errors.
The constants of this search were set on public tables; benchmarks/dependence.py measures them on others.
"""

from collections.abc import Sequence

from predlearn_cli.data.grouping.finding import Dependence
from predlearn_cli.data.grouping.sample import RowsWithTarget
from predlearn_cli.data.grouping.series import in_file_order, in_time
from predlearn_cli.data.grouping.units import in_units, named_subjects
from predlearn_cli.data.grouping.variable import Variable

MIN_ROWS = 20
SEARCHED = 50  # columns at either end of a wide table, which is where those that name or date its rows stand


def find_dependence(
    target: Variable | None, variables: Sequence[Variable], seeks_series: bool = True
) -> Dependence | None:
    """The strongest finding. A single series comes before units, as its weeks or seasons would pass for them."""
    if named := named_subjects(variables):
        return named
    if target is None:
        return None
    rows = RowsWithTarget(target, list(dict.fromkeys([*variables[:SEARCHED], *variables[-SEARCHED:]])))
    if len(rows) < MIN_ROWS:
        return None
    if not seeks_series:
        return in_units(rows)
    timed, units = in_time(rows), in_units(rows)
    is_one_series = timed is not None and timed.column is not None and timed.column.is_distinct
    findings = [timed, units] if is_one_series else [units, timed]
    if not any(each and each.is_strong for each in findings):
        findings.append(in_file_order(rows))
    return max(filter(None, findings), key=lambda each: each.is_strong, default=None)
