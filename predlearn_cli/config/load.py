"""Finding, reading and checking a config."""

from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from predlearn_cli.base.errors import UserError, suggest
from predlearn_cli.config import scalars
from predlearn_cli.config.candidates import candidates_of
from predlearn_cli.config.keywords import NO_KEYWORDS, Keywords, drop_rivals
from predlearn_cli.config.schema import CandidateKeys, ConfigKeys, DatasetKeys, PreprocessKeys, SplitKeys
from predlearn_cli.config.settings import Config, CostTable
from predlearn_cli.config.tree import MAX_BYTES, ConfigTree, Key
from predlearn_cli.core.decision import ThresholdGoal
from predlearn_cli.core.losses import LOSS_NAMES, LOSSES
from predlearn_cli.core.losses.amounts import Deviance, PoissonDeviance
from predlearn_cli.core.resampling.splits import Splitter
from predlearn_cli.data.builtin import BUILT_IN, shipped
from predlearn_cli.data.cells import Reading
from predlearn_cli.data.formats.json_rows import holds_rows
from predlearn_cli.data.formats.reader import named_like_data
from predlearn_cli.data.formats.source import STANDARD_INPUT, encoding_of
from predlearn_cli.data.generators import GENERATORS
from predlearn_cli.data.roles import Request

CONFIG_SUFFIXES = (".yaml", ".yml", ".json")
_SHORT_FORMS = {
    "dataset": lambda text: {"name" if text in BUILT_IN else "path": text},
    "learner": lambda text: {"name": text},
    "cv": lambda text: {"folds": text},
    "outer": lambda text: {"folds": text},
}
_DISPLACED = {"learner": ["candidates"], "learner.name": ["candidates"], "candidates": ["learner", "grid"]}
_SECTIONS: dict[str, type[BaseModel]] = {
    "": ConfigKeys,
    "dataset": DatasetKeys,
    "preprocess": PreprocessKeys,
    "cv": SplitKeys,
    "outer": SplitKeys,
    "candidates": CandidateKeys,
}


def examples() -> dict[str, Path]:
    return {file.stem: file for file in sorted(shipped("configs").glob("*.yaml"), key=lambda file: file.stem)}


def find_config(name: str) -> Path:
    """A file, or an example by its name."""
    file = Path(name)
    if file.exists() and not file.is_dir():
        return file
    example = examples().get(name.removeprefix("configs/").removesuffix(".yaml"))
    if example is None or file.parent.name not in ("", "configs"):
        nearest = suggest(name, [*examples(), *(other.name for other in Path().glob("*.y*ml"))])
        remedy = nearest if nearest.startswith("Did") else "`predlearn list` shows the examples."
        raise UserError(f"'{name}' is neither a config file nor an example.", remedy)
    return example


def names_a_config(name: str) -> bool:
    """Rather than a built-in data set or a data file."""
    is_example = name in examples() and name not in BUILT_IN and not Path(name).exists()
    return is_example or (Path(name).suffix.casefold() in CONFIG_SUFFIXES and not holds_rows(Path(name)))


def names_data(name: str, is_likely: bool) -> bool:
    """Where either is taken. `is_likely` settles a name that could be a config's or a table's, such as x.txt."""
    if name in examples() or names_a_config(name):
        return False
    return is_likely or name in BUILT_IN or named_like_data(name)


def load_config(name: str, assignments: Sequence[str] = (), keywords: Keywords = NO_KEYWORDS) -> Config:
    """From a file, or an example's name."""
    file = find_config(name)
    with file.open("rb") as stream:
        content = stream.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        remedy = "If this is data, name the column to predict with --target."
        raise UserError(f"A config is limited to {MAX_BYTES:,} bytes.", remedy, file.name)
    tree = ConfigTree.parse(content.decode(encoding_of(content), errors="replace"), file.name)
    # An example has no folder of the user's, so a path given with --set starts from the current one.
    return check(tree, assignments, file.parent if Path(name).is_file() else Path(), file, keywords)


def load_data_or_config(name: str, assignments: Sequence[str] = (), keywords: Keywords = NO_KEYWORDS) -> Config:
    """A built-in data set, a data file, or a config."""
    if names_a_config(name):
        return load_config(name, assignments, keywords)
    return check(ConfigTree("the command line", {"dataset": name}), assignments, Path(), None, keywords)


def check(
    tree: ConfigTree,
    assignments: Sequence[str],
    folder: Path,
    file: Path | None = None,
    keywords: Keywords = NO_KEYWORDS,
) -> Config:
    """`folder` is where the tree's paths start from."""
    tree.root = {key: _long_form(key, value) for key, value in tree.root.items()}
    keywords.apply(tree)
    for assignment in assignments:
        _assign(assignment, tree)
    known = ConfigKeys.model_fields
    given = {key: _long_form(key, value) for key, value in tree.root.items() if value is not None or key not in known}
    try:
        keys = ConfigKeys.model_validate(given)
    except ValidationError as error:
        raise _explain(error, tree) from None
    cv, outer = (_splitter(keys, key, tree) for key in ("cv", "outer"))
    fold_columns = {f"{each.key}.column": each.column for each in (cv, outer) if each.column and not each.is_outer}
    if keywords.frame is None:
        _check_source(keys.dataset, folder, tree)
    request = _request(keys.dataset, fold_columns, folder, tree)
    loss = _loss(keys.loss, tree) or (PoissonDeviance.name if keys.dataset.exposure else None)
    request = replace(request, frame=keywords.frame, test_frame=keywords.test_frame, power=_power(loss, keys, tree))
    candidates = candidates_of(keys, tree)
    return Config(keys, request, candidates, cv, outer, loss, _threshold(keys.threshold, tree), tree, file)


def _assign(assignment: str, tree: ConfigTree) -> None:
    """One `--set`, which displaces any other way to say the same thing."""
    tree.set(assignment, _SHORT_FORMS)
    path = assignment.partition("=")[0].strip()
    section, _, key = path.partition(".")
    tree.root[section] = _long_form(section, tree.root[section])
    if section in ("dataset", "cv", "outer"):
        drop_rivals(tree.root[section], key)
    if tree.root[section] is not None:
        for displaced in _DISPLACED.get(path, ()):
            tree.root.pop(displaced, None)


def _long_form(key: str, value: Any) -> Any:
    if key == "candidates" and isinstance(value, list):
        return [{"learner": each} if isinstance(each, str) else each for each in value]
    return _SHORT_FORMS[key](value) if key in _SHORT_FORMS and isinstance(value, str) else value


def _explain(error: ValidationError, tree: ConfigTree) -> UserError:
    fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    key: Key = fault["loc"]
    if fault["type"] == "extra_forbidden":
        section = _SECTIONS[next((part for part in key[-2::-1] if isinstance(part, str)), "")]
        homes = [name for name, home in _SECTIONS.items() if key[-1] in home.model_fields]
        remedy = suggest(str(key[-1]), section.model_fields)
        if homes:
            remedy = (
                f"It belongs under `{homes[0]}`." if homes[0] else "It belongs at the top level: remove its indent."
            )
        return UserError(f"Unknown key '{key[-1]}'.", remedy, tree.place(key))
    if fault["type"] == "missing":
        return UserError(
            "There is no `dataset`.", "Add one, such as `dataset: {path: data.csv, target: y}`.", tree.source
        )
    if fault["type"] == "value_error":
        return UserError(str(fault["ctx"]["error"]), place=tree.place(key))
    wanted = {
        "model_type": "a mapping of keys",
        "dict_type": "a mapping of keys",
        "string_type": "one name (in quotes, if it holds ? or :)",
        "list_type": "a list",
    }
    expected = wanted.get(fault["type"]) or fault["msg"].replace("Input should be", "a value")
    return UserError(f"Expected {expected}, found {scalars.shown(fault['input'])}.", place=tree.place(key))


def _check_source(keys: DatasetKeys, folder: Path, tree: ConfigTree) -> None:
    with tree.at("dataset"):
        if (keys.name is None) == (keys.path is None):
            raise ValueError("Give either a built-in `name` or a file's `path`.")
        if keys.blocks and (keys.time or keys.group):
            raise ValueError("`blocks` is for a series that has no `time` or `group`. Remove one of them.")
        if keys.name is not None and keys.name not in BUILT_IN:
            if named_like_data(keys.name):
                raise ValueError(f"`name` is for a built-in data set. For a file, write `path: {keys.name}`.")
            raise ValueError(f"'{keys.name}' is not a built-in data set. {suggest(keys.name, BUILT_IN)}")
        if keys.path and keys.path.isalnum() and not (folder / keys.path).exists():
            raise ValueError(f"'{keys.path}' is not a built-in data set or a file. {suggest(keys.path, BUILT_IN)}")


def _request(keys: DatasetKeys, fold_columns: dict[str, str], folder: Path, tree: ConfigTree) -> Request:
    settings = dict(GENERATORS[keys.name].defaults) if keys.name in GENERATORS else {}
    for key in ("n", "noise", "slope", "centres", "inputs", "relevant"):
        if (value := getattr(keys, key)) is not None:
            if key not in settings:
                remedy = f"It takes: {', '.join(settings)}." if settings else "Only generators have such settings."
                raise UserError(f"This data set has no setting '{key}'.", remedy, tree.place(("dataset", key)))
            settings[key] = value

    def located(path: str | None) -> str | None:
        return path if path in (None, STANDARD_INPUT) else str(folder / Path(path or "").expanduser())

    reading = Reading(**_keys_for(Reading, keys))
    paths: dict[str, Any] = {"path": located(keys.path), "test": located(keys.test)}
    return Request(**_keys_for(Request, keys) | paths, settings=settings, fold_columns=fold_columns, overrides=reading)


def _keys_for(kind: type, keys: DatasetKeys) -> dict[str, Any]:
    """Those that the dataclass has a field for."""
    return {each.name: getattr(keys, each.name) for each in fields(kind) if each.name in DatasetKeys.model_fields}


def _splitter(keys: ConfigKeys, key: str, tree: ConfigTree) -> Splitter:
    split: SplitKeys = getattr(keys, key)
    with tree.at(key):
        if sum(way is not None for way in (split.folds, split.holdout, split.column)) > 1:
            raise ValueError("Give only one of `folds`, `holdout` and `column`.")
        if split.folds == "outer":
            if key == "outer" or split != SplitKeys(folds="outer"):
                raise ValueError("`folds: outer` is for `cv`, and takes all its settings from `outer`. Give it alone.")
            return _splitter(keys, "outer", tree).as_inner()
        if split.repeats > 1 and (split.folds == "loo" or split.column or keys.dataset.time or keys.dataset.blocks):
            raise ValueError(
                "Leave-one-out, given folds, blocks and folds in time are the same at every repeat. Remove `repeats`."
            )
        if keys.dataset.blocks and (split.column or split.folds == "loo"):
            raise ValueError("Under `dataset.blocks`, give a number of `folds`, or a `holdout`.")
        if (split.start or split.gap) and not keys.dataset.time:
            raise ValueError("`start` and `gap` are for folds in time. Set `dataset.time`, or remove them.")
        if split.start and (split.holdout or split.column):
            raise ValueError("A holdout or a column of folds fixes where testing starts. Remove `start`.")
    return Splitter(split.folds or 5, split.repeats, split.holdout, split.column, key, split.start, split.gap)


def _loss(written: Any, tree: ConfigTree) -> str | CostTable | None:
    with tree.at("loss"):
        if not isinstance(written, dict):
            return None if written is None else scalars.word(written, LOSS_NAMES)
        if list(written) == [Deviance.name]:
            return Deviance.name
        costs = written.get("costs")
        if len(written) > 1 or not isinstance(costs, dict) or not all(isinstance(row, dict) for row in costs.values()):
            raise ValueError("Write costs as {costs: {TRUE: {PREDICTED: cost}}}, or a power as {tweedie: 1.5}.")
        return {
            true: {predicted: scalars.number(cost) for predicted, cost in row.items()} for true, row in costs.items()
        }


def _power(loss: str | CostTable | None, keys: ConfigKeys, tree: ConfigTree) -> float:
    """Of the Tweedie likelihood that the loss sets; 0 if it sets none."""
    kind = LOSSES["regression"].get(loss) if isinstance(loss, str) else None
    with tree.at("loss"):
        if kind is None or not issubclass(kind, Deviance):
            if keys.dataset.exposure:
                raise ValueError("`dataset.exposure` needs a log link. Use poisson, gamma or tweedie.")
            return 0
        power = scalars.number(keys.loss[kind.name]) if isinstance(keys.loss, dict) else kind.power
        if not 1 <= power <= 2:
            raise ValueError(f"Expected a power from 1 (Poisson) to 2 (gamma); found {power:g}.")
    return power


def _threshold(written: Any, tree: ConfigTree) -> float | ThresholdGoal | None:
    def fraction(value: Any) -> float:
        if not 0 < (number := scalars.number(value)) <= 1:
            raise ValueError(f"Expected a fraction above 0 and at most 1, such as 0.9 for 90%; found {value}.")
        return number

    with tree.at("threshold"):
        if not isinstance(written, dict):
            return None if written is None else fraction(written)
        if list(written) not in (["sensitivity"], ["specificity"]):
            raise ValueError("Write a probability, {sensitivity: 0.9} or {specificity: 0.9}.")
        ((measure, least),) = written.items()
        return ThresholdGoal(measure, fraction(least))
