"""Gates for CI. They read finished records, and fail only on evidence."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from predlearn_cli.core.arrays import Floats
from predlearn_cli.core.errors import UserError, counted
from predlearn_cli.core.inference.intervals import Estimate, corrected_t
from predlearn_cli.core.losses import ERROR_RATES
from predlearn_cli.experiments.records import (
    Record,
    best_candidate,
    chosen_row,
    dataset_entry,
    headline_entry,
    plain,
    read_record,
    same_content,
)
from predlearn_cli.experiments.setup import Experiment


@dataclass(frozen=True)
class Gates:
    max_error: float | None = None
    against: Path | None = None
    strict: bool = False

    def __post_init__(self) -> None:
        if self.max_error is not None and not np.isfinite(self.max_error):
            raise UserError(f"{self.max_error} is no limit.", "Give a number.", "--max-error")

    def recorded(self, experiment: Experiment) -> Record | None:
        """The record to compare with, refused before any work if it cannot be."""
        if self.against is None:
            return None
        old = read_record(self.against)
        try:
            if reason := _mismatch(old, plain(dataset_entry(experiment.study)), experiment.resolved_config(Path())):
                raise UserError(reason, "Record a new one with `nested-cv --out`.", self.against.name)
            _estimate(old), _parts(old)[:, 0]
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise UserError(f"The record is damaged ({error!r}).", "Record it again.", self.against.name) from None
        return old

    def apply(self, record: Record, old: Record | None) -> Record:
        """The record with a `gates` entry, if any gate is set."""
        results = []
        if self.max_error is not None:
            name, error = headline_error(record)
            passed = error is not None and error <= self.max_error
            side, shown = "within" if passed else "above", np.nan if error is None else error
            message = f"The {name}, {shown:.6g}, is {side} the limit of {self.max_error:g}."
            if self.max_error > 1 and record["config"]["loss"] in ERROR_RATES:
                advice = f"No error rate exceeds {self.max_error:g}. Give --max-error as a fraction: 0.25 for 25%."
                record = record | {"warnings": [*record["warnings"], {"code": "idle-gate", "message": advice}]}
            results.append({"gate": "max-error", "passed": passed, "message": message})
        if old is not None:
            results.append(_against(record, old))
        if self.strict:
            count = len(record["warnings"])
            results.append(
                {"gate": "strict", "passed": not count, "message": f"The run gave {counted(count, 'warning')}."}
            )
        return record | {"gates": plain(results)} if results else record


def headline_error(record: Record) -> tuple[str, float | None]:
    if record["command"] == "nested-cv":
        return "test error", headline_entry(record)["test_error"]
    if record["command"] == "fit":
        if "test_rows" in record:
            return "test error", record["test_error"]
        return (
            ("training error", record["train_error"])
            if record["cv_error"] is None
            else ("CV error", record["cv_error"])
        )
    return "CV error", chosen_row(best_candidate(record))["cv_error"]


def _mismatch(old: Record, dataset: Record, config: Record) -> str | None:
    if old["command"] != "nested-cv":
        return f"This is a record of `{old['command']}`, and only `nested-cv` gives a test error to compare."
    before = old["dataset"]
    same_rows = same_content(before, dataset)
    aspects = {
        "name": (old["config"]["dataset"].get("name"), config["dataset"].get("name")),
        "task": (before["task"], dataset["task"]),
        "target": tuple(f"{'ln ' * each['target_logged']}{each['target']}" for each in (before, dataset)),
    }
    for key, (then, now) in aspects.items():
        if str(then).casefold() != str(now).casefold():
            return f"The record is of another data set: its {key} is {then or 'none'}, not {now or 'none'}."
    for key in ("features", "classes"):
        if not same_rows and before[key] and not set(before[key]) & set(dataset[key]):
            return f"The record is of another data set: it shares no {key} with this one."
    if old["config"]["loss"] != config["loss"]:
        return f"The record has another loss: {old['config']['loss']}, not {config['loss']}."
    scalings = [(each.get("candidates") or [each])[0]["preprocess"]["scale"] for each in (old["config"], config)]
    if dataset["task"] == "clustering" and (scalings[0] != scalings[1] or before["features"] != dataset["features"]):
        return "The record has another scaling or other features, and distances cannot be compared across them."
    return None


def _estimate(record: Record) -> Estimate:
    entry = headline_entry(record)
    spread = entry["standard_error"]
    return Estimate(
        float(entry["test_error"]), np.nan if spread is None else float(spread), int(entry["degrees_of_freedom"])
    )


def _parts(record: Record) -> Floats:
    """(parts, 4): error, test rows, training rows and fold. A holdout's batches share a model: no correction."""
    entry, keys = headline_entry(record), ("test_error", "rows", "train_rows", "fold")
    if "batches" in entry:
        return np.array([(error, rows, np.inf, i) for i, (rows, error) in enumerate(entry["batches"], 1)], dtype=float)
    return np.array([[float(fold[key]) for key in keys] for fold in entry["folds"]])


def _against(new: Record, old: Record) -> Record:
    (errors, test, train, folds), before = _parts(new).T, _parts(old)[:, 0]
    same = same_content(old["dataset"], new["dataset"]) and new["folds_sha256"] == old.get("folds_sha256")
    paired = same and len(errors) == len(before) > 1
    gap = (
        corrected_t(errors - before, test, train, int(folds.max())) if paired else _estimate(new).minus(_estimate(old))
    )
    low, high = gap.symmetric()
    worse = low > 1e-9 * abs(_estimate(old).mean)  # another machine's rounding is no regression
    return {
        "gate": "against",
        "passed": not worse,
        "paired": paired,
        "difference": gap.mean,
        "interval": [low, high],
        "message": f"The test error is {'' if worse else 'not '}worse than recorded beyond noise: the "
        f"{'paired' if paired else 'unpaired'} difference is {gap.mean:+.4g} (95% interval {low:+.4g} to {high:+.4g}).",
    }
