"""`verify`: reruns a record and says what differs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from predlearn_cli.base.errors import UserError
from predlearn_cli.config.load import check
from predlearn_cli.config.settings import Config
from predlearn_cli.config.tree import ConfigTree, as_written
from predlearn_cli.core.notices import Notice
from predlearn_cli.core.record_fields import hidden, renamed
from predlearn_cli.experiments.cv import cross_validate
from predlearn_cli.experiments.describe import describe
from predlearn_cli.experiments.fit import fit
from predlearn_cli.experiments.learning import learning_curves
from predlearn_cli.experiments.nested import assess
from predlearn_cli.experiments.positive import affirmative_class
from predlearn_cli.experiments.predict import predict
from predlearn_cli.experiments.predictor import load_predictor
from predlearn_cli.experiments.records import Record, read_record, record_of, same_content
from predlearn_cli.experiments.results import Result
from predlearn_cli.experiments.scoring import prepare_scoring, score
from predlearn_cli.experiments.setup import prepare, read_roles
from predlearn_cli.experiments.trials import MAX_TRIALS
from predlearn_cli.runtime.runner import Runner

TOLERANCE = 1e-6
MOST_SHOWN = 50
_NOT_RESULTS = ("config", "versions", "revision", "warnings", "gates", "dataset", "input")
_PROSE = ("skipped", "no_standard_errors", "interval_assumes")  # may be reworded
_BY_INTERVAL_METHOD = (
    *("interval_method", "standard_error", "degrees_of_freedom", "batches"),
    *("better", "comparison", "coverage", "width"),
)
_RESULT_OF = {
    "cv": "candidates",
    "select": "candidates",
    "nested-cv": "candidates",
    "learning": "candidates",
    "fit": "model",
    "describe": "columns",
    "predict": "predictions",
    "evaluate": "test_error",
}


@dataclass(frozen=True)
class Discrepancy:
    kind: str  # data, choice, number, result or run
    what: str
    recorded: Any
    now: Any


@dataclass(frozen=True, kw_only=True)
class Verification(Result):
    recorded_config: Record = hidden()
    dataset: Record | None
    file: str = renamed("record")
    verified: str  # the record's command
    reproduced: bool
    difference_count: int
    differences: Sequence[Discrepancy]
    passed_over: str | None = None

    @property
    def passed(self) -> bool:
        return self.reproduced and super().passed

    def settings(self, folder: Path) -> Record:
        return self.recorded_config


def recorded_config(path: Path) -> tuple[Record, Config]:
    old = read_record(path)
    if old["command"] not in _RESULT_OF:
        raise UserError(f"A record of `{old['command']}` has nothing to rerun.", "Name the record of a run.", path.name)
    if reason := old.get("not_rerunnable"):
        raise UserError(f"This record cannot be rerun, as {reason}.", "Run the Python that made it again.", path.name)
    trials = old.get("trials", {"count": 1})
    sound = isinstance(trials, dict) and type(trials.get("count")) is int and 0 < trials["count"] <= MAX_TRIALS
    if not (sound and _RESULT_OF[old["command"]] in old and "sha256" in _what_was_read(old)):
        raise UserError("The record is damaged: its results are missing.", "Record it again.", path.name)
    keys = {key: value for key, value in old["config"].items() if key != "model"}
    if (positive := _implicit_positive(old)) and isinstance(keys.get("dataset"), dict):
        keys["dataset"] = {"positive": positive} | keys["dataset"]
    return old, check(ConfigTree(path.name, as_written(keys)), (), path.parent, path)


def _implicit_positive(old: Record) -> str | None:
    """In a record that does not name its positive class, that is the rarer, even beside a commoner yes."""
    dataset = _what_was_read(old)
    counts = dataset.get("class_counts")
    if "positive" in dataset or not isinstance(counts, dict) or affirmative_class(tuple(counts)) is None:
        return None
    if not all(isinstance(count, int) for count in counts.values()):
        return None
    first, second = counts
    return str(second if counts[second] <= counts[first] else first)


def verify(path: Path, old: Record, config: Config, runner: Runner) -> Verification:
    passed_over = None
    try:
        new = record_of(_rerun(old, config, runner, path.parent), path.parent)
    except UserError as error:
        # Data that can no longer be run is a difference if it has changed, and a mistake otherwise.
        hashes = config.request.table([config.keys.seed]).hashes
        if not (differences := list(_data_differences(_what_was_read(old), hashes))):
            raise
        differences.append(Discrepancy("run", "the rerun", "done", str(error)))
        new = old
    else:
        results = {key: value for key, value in old.items() if key not in _NOT_RESULTS}
        found = list(_differences(results, new, (), _rounded_zero(old)))
        kept = [each for each in found if "revision" in old or not _is_revised(each)]
        if len(kept) < len(found):
            passed_over = "the intervals or other figures whose method has changed since it was written"
        differences = [*_data_differences(_what_was_read(old), _what_was_read(new)), *kept]
    warnings = [
        Notice("other-version", f"The record was made with {name} {version}; this is {new['versions'].get(name)}.")
        for name, version in old["versions"].items()
        if version != new["versions"].get(name)
    ]
    return Verification(
        command="verify",
        warnings=warnings,
        recorded_config=old["config"],
        dataset=new.get("dataset"),
        file=path.name,
        verified=old["command"],
        reproduced=not differences,
        difference_count=len(differences),
        differences=differences[:MOST_SHOWN],
        passed_over=passed_over,
    )


def _rerun(old: Record, config: Config, runner: Runner, folder: Path) -> Result:
    command = old["command"]
    if command == "describe":
        return describe(config, read_roles(config))
    file = folder / str(old["config"].get("model"))
    by = list(old["subgroups"]) if isinstance(old.get("subgroups"), dict) else []
    if command == "evaluate":
        predictor = load_predictor(file)
        return score(predictor, prepare_scoring(predictor, config, by, file), file)
    if command == "predict":
        interval = old.get("interval")
        return predict(load_predictor(file), config, interval if isinstance(interval, float) else None, file)
    experiment = prepare(config, with_test=command == "fit" or "final" in old, by=by)
    trials = old.get("trials", {}).get("count")
    if command == "fit":
        return fit(experiment, runner, validate=old.get("cv_error") is not None)
    if command == "learning":
        return learning_curves(experiment, runner)
    if command == "nested-cv":
        return assess(experiment, runner, "importance" in _first_candidate(old), trials, "final" in old)
    return cross_validate(experiment, runner, command, trials)


def _what_was_read(record: Record) -> Record:
    read = record.get("input", record.get("dataset"))
    return read if isinstance(read, dict) else {}


def _first_candidate(record: Record) -> Record:
    candidates = record.get("candidates")
    return candidates[0] if isinstance(candidates, list) and candidates and isinstance(candidates[0], dict) else {}


def _is_revised(found: Discrepancy) -> bool:
    """Whether a record without a `revision` worked this figure out in another way."""
    keys = found.what.split(".")
    if found.kind == "choice" or keys[0] == "model" or "selected" in keys:  # whose keys are the user's columns
        return False
    if "calibration" in keys and found.recorded is None:  # a steep slope
        return True
    return any(key.endswith("interval") or key == "unlogged" or key in _BY_INTERVAL_METHOD for key in keys)


def _data_differences(old: Record, new: Record) -> Iterator[Discrepancy]:
    for key, now in new.items():
        if key.endswith("sha256"):
            differs = not same_content(old, new, key)
        else:
            differs = key in ("rows", "features", "target", "classes") and old.get(key) != now
        if differs:
            yield Discrepancy("data", key, old.get(key), now)


def _rounded_zero(old: Record) -> float:
    """Numbers this small are rounding of an exact zero."""
    baseline = old.get("baseline")
    return 1e-12 * (min(1, abs(baseline)) if isinstance(baseline, float) else 1)


def _differences(old: Any, new: Any, keys: tuple[str, ...], zero: float) -> Iterator[Discrepancy]:
    """What a later version adds to a record is no difference."""
    where = ".".join(keys)
    last = keys[-1] if keys else ""
    if last == "params" or (last == "chosen" and keys[0] != "trials") or keys[-2:-1] == ("choices",):
        if not _same_choice(old, new):
            yield Discrepancy("choice", where, old, new)
    elif isinstance(old, dict) and isinstance(new, dict):
        if old.get("log_odds_of", new.get("log_odds_of")) != new.get("log_odds_of"):
            new = _for_other_class(new, old["log_odds_of"])
        for key, value in old.items():
            yield from _differences(value, new.get(key), (*keys, key), zero)
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, (then, now) in enumerate(zip(old, new, strict=True)):
            yield from _differences(then, now, (*keys, str(index)), zero)
    elif isinstance(old, int | float) and isinstance(new, int | float):
        if not math.isclose(old, new, rel_tol=TOLERANCE, abs_tol=zero):
            yield Discrepancy("number", where, old, new)
    elif old != new and not (last in _PROSE and old and new):
        yield Discrepancy("result", where, old, new)


def _for_other_class(model: Record, name: str) -> Record:
    """The same model of two classes. An older record has the log-odds of the second, whichever is positive."""
    if "log_odds_of" not in model:
        return model
    return model | {
        "log_odds_of": name,
        "intercept": -model["intercept"],
        "coefficients": {term: -weight for term, weight in model["coefficients"].items()},
        "intervals": {term: [-high, -low] for term, (low, high) in model.get("intervals", {}).items()},
    }


def _same_choice(old: Any, new: Any) -> bool:
    """A default grid's values are worked out from the data, so their last digits may differ between machines."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(_same_choice(old[key], new[key]) for key in old)
    return math.isclose(old, new) if isinstance(old, float) and isinstance(new, float) else bool(old == new)
