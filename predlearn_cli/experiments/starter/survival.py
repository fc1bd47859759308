"""The lines for a time to an event, whichever of its two columns the user named as the target."""

from collections.abc import Iterator

from predlearn_cli.base.errors import listing
from predlearn_cli.data.columns import flags
from predlearn_cli.data.columns.column import Column
from predlearn_cli.data.columns.labels import labels_of
from predlearn_cli.data.outcome_names import (
    interval_starts,
    later_columns,
    likely_event_label,
    says_censored,
    time_and_outcome,
)
from predlearn_cli.data.roles import Roles
from predlearn_cli.experiments.starter.lines import Line


def survival_lines(roles: Roles, task: str | None) -> Iterator[Line]:
    """None for an ordinary table. `task` is the one that the user asked for, if any."""
    time, event = _time_and_event(roles)
    if time is None or event is None:
        return
    others = later_columns(roles.features, time, event)
    has_two_values = len(labels_of(event).levels) <= 2
    starts = interval_starts(roles.features, time)
    if roles.event or (has_two_values and not starts and task in (None, "survival")):
        yield from _roles(roles, time, event)
    else:
        others = [event.name if roles.target is time else time.name, *starts, *others]
    if others and roles.request.features is None and len(others) < len(roles.features):
        note = f"Ignored {listing(others)}, as known only once the follow-up is over."
        if not has_two_values:
            note += f" For a risk that allows for censoring, recode {event.name} to two values."
        elif starts and not roles.event:
            note += " For a risk that allows for censoring, give each subject one row that starts at 0."
        yield Line("ignore", [*roles.request.ignore, *others], "unknown until the follow-up is over", note=note)


def _time_and_event(roles: Roles) -> tuple[Column | None, Column | None]:
    target = roles.target
    if target is None or roles.event or roles.request.features is not None or roles.request.power:
        return target, roles.event
    return time_and_outcome(target, roles.usable) or (None, None)


def _roles(roles: Roles, time: Column, event: Column) -> Iterator[Line]:
    note = "" if roles.event else f"Took {time.name} for the follow-up time, and {event.name} for how it ended."
    yield Line("target", time.name, "how long each row was followed")
    yield Line("event", event.name, "whether the event was seen then", note=note)
    levels = labels_of(event).levels
    if roles.request.positive is not None or len(levels) != 2:
        return
    label = likely_event_label(event, time)
    is_yes = flags.is_flag(levels) and flags.truths(levels)[levels.index(label)]
    if not is_yes or "cens" in event.name.casefold() or says_censored(event.name):
        note = f"Guessed that {event.name} = {label} is the event, and the other value a censored row. Check that."
        yield Line("positive", label, "a guess at the value that means the event", note=note)
