"""Results as a user gets them: typed fields, and the ways to show and save them."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from predlearn_cli.api.call import File
from predlearn_cli.api.frames import as_frame, held_out_frame
from predlearn_cli.api.model import Model
from predlearn_cli.base.errors import UserError, system_errors
from predlearn_cli.base.files import check_outputs, write_atomically
from predlearn_cli.experiments.cv import CrossValidation
from predlearn_cli.experiments.describe import DataDescription
from predlearn_cli.experiments.fit import Fitted
from predlearn_cli.experiments.held_out_rows import HeldOutRows
from predlearn_cli.experiments.nested import Assessment
from predlearn_cli.experiments.records import record_of
from predlearn_cli.experiments.results import ConfiguredResult, Result
from predlearn_cli.experiments.scoring import Scored
from predlearn_cli.report import markup, pages, words
from predlearn_cli.report.document import Picture, in_brief
from predlearn_cli.report.formats import as_text, format_for, render

if TYPE_CHECKING:
    from pandas import DataFrame


def text_of(result: Result, format: str, folder: Path = Path(), jobs: int | None = None) -> str:
    """Any result in any format; an HTML page comes with its figures, which are worked out on `jobs` cores."""
    return render(result, format, folder, partial(_pictures, result, jobs))


def _pictures(result: Result, jobs: int | None) -> list[Picture]:
    from predlearn_cli.api.figures import page_pictures

    return page_pictures(result, jobs)


def write(result: Result, file: File, format: str, jobs: int | None = None) -> None:
    with system_errors():
        write_atomically(Path(file), text_of(result, format, Path(file).parent, jobs).encode(errors="replace"))


def write_predictions(rows: HeldOutRows, file: File) -> None:
    with system_errors():
        write_atomically(Path(file), markup.as_csv(rows.columns()).encode(errors="replace"))


def holds_rows(result: Result) -> bool:
    """Whether the model that it saved does."""
    fitted = result.final if isinstance(result, Assessment) else result
    return isinstance(fitted, Fitted) and fitted.predictor.holds_rows


class Shown(ConfiguredResult):
    """Prints as the terminal's page, and shows as HTML in a notebook."""

    @classmethod
    def of(cls, result: Result) -> Self:
        return cls(**vars(result))

    @property
    def config_text(self) -> str | None:
        """The config that `init` wrote for it, if no learner was named."""
        return self.config.from_init

    def record(self) -> dict[str, Any]:
        """What `--format json` gives."""
        return record_of(self)

    def table(self) -> "DataFrame":
        """What `--format csv` gives."""
        return as_frame(pages.main_table(self))

    def write(self, file: File, format: str | None = None) -> None:
        """In the format that the ending implies: .html, .json, .csv, .md, .tex or .txt."""
        check_outputs({"write": Path(file)}, self.config.inputs)
        write(self, file, format_for(Path(file), format))

    def __repr__(self) -> str:
        warnings = words.warning_lines(self.warnings)
        return "\n".join([as_text(in_brief(pages.document(self)), width=80).rstrip("\n"), *warnings])

    def _repr_html_(self) -> str:
        from predlearn_cli.report.html import fragment

        return fragment(self, pages.document(self))


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class CvResult(Shown, CrossValidation):
    """Of `cv` and `select`."""

    def predictions(self) -> "DataFrame":
        """A line per held-out row, repeat and candidate, at the chosen value; on a DataFrame's own index."""
        return held_out_frame(self.held_out, self.config.request.frame)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class NestedCvResult(Shown, Assessment):
    def predictions(self) -> "DataFrame":
        """A line per outer test row, repeat and candidate; on a DataFrame's own index."""
        return held_out_frame(self.held_out, self.config.request.frame)

    @property
    def model(self) -> Model:
        """The final model, which is the one that `fit` gives."""
        if self.final is None:
            raise UserError("No final model was fitted.", "Give `nested_cv` `final=True` or `save`, or call `fit`.")
        return Model(self.final.predictor, self.final.chosen)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class FitResult(Shown, Fitted):
    @property
    def model(self) -> Model:
        return Model(self.predictor, self.chosen)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class EvaluateResult(Shown, Scored):
    pass


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class DescribeResult(Shown, DataDescription):
    pass
