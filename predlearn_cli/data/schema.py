"""How a model's features were read, so that another file's rows can be read the same way."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from predlearn_cli.core.archive import stored
from predlearn_cli.core.arrays import Floats, row_blocks
from predlearn_cli.core.dataset import UNSEEN, Feature
from predlearn_cli.core.errors import UserError, counted, listing, suggest
from predlearn_cli.core.notices import Notice
from predlearn_cli.core.threads import share
from predlearn_cli.data.cells import Missing, Reading
from predlearn_cli.data.columns.column import Column
from predlearn_cli.data.columns.labels import codes_among
from predlearn_cli.data.roles import measure
from predlearn_cli.data.table import Table

FAR = 3  # training ranges beyond either end


@stored("schema")
@dataclass(frozen=True)
class Schema:
    features: tuple[Feature, ...]
    ranges: Floats  # (d, 2): each feature's least and greatest training value
    target: str | None
    classes: tuple[str, ...]
    id: str | None
    logged: tuple[str, ...]
    dated: tuple[str, ...]
    headerless_width: int  # 0 if the file had a header
    missing: Missing | None
    date_format: str | None
    match_case: bool | None
    decimal: str | None
    signs: tuple[str, ...]  # each feature's currency or percent sign
    shape: tuple[int, ...]  # of one picture, or one row of an array

    def reading(self, overrides: Reading) -> Reading:
        """What cells mean carries over from the training file; how the file is laid out does not."""
        return replace(
            overrides,
            missing=self.missing if overrides.missing is None else overrides.missing,
            date_format=overrides.date_format or self.date_format,
            match_case=self.match_case if overrides.match_case is None else overrides.match_case,
            usual_decimal=self.decimal,
            header=overrides.header if overrides.header is not None or self.headerless_width else True,
            expected=[feature.name for feature in self.features],
            labels=[feature.name for feature in self.features if feature.levels]
            + [*filter(None, [self.id])]
            + [*overrides.labels],
        )

    def columns(self, table: Table) -> list[Column]:
        names = [feature.name for feature in self.features]
        width = len(table.columns)
        if self.shape and table.shape and self.shape != table.shape:
            here, there = (" × ".join(map(str, shape)) for shape in (table.shape, self.shape))
            raise UserError(
                f"Each row or picture has the shape {here}, but the model was trained on {there}.",
                "Make them match; a last 3 means colour.",
                table.context.source,
            )
        if self.headerless_width and not table.has_header and width != self.headerless_width:
            if width != self.headerless_width - 1 or self.target is None:
                raise UserError(
                    f"Neither file has a header, and this one has {width} columns against {self.headerless_width}.",
                    "Give it the same columns, with or without the target.",
                    table.context.source,
                )
            names = [str(int(name) - (int(name) > int(self.target))) for name in names]
        if absent := [name for name in names if table.find(name) is None]:
            nearest = suggest(absent[0], [column.name for column in table.columns if column.name not in names])
            raise UserError(
                f"The model needs the column{'s' * (len(absent) > 1)} {listing((f'{name!r}' for name in absent), 20)}.",
                nearest.replace("Did you mean", "Is it")
                if nearest.startswith("Did")
                else "Add it under that name; an empty cell counts as missing.",
                table.context.source,
            )
        return [table.column(name, "") for name in names]

    def matrix(self, table: Table) -> Floats:
        return stack(
            [
                measure(column, feature.name in self.dated, feature.name in self.logged)
                if feature.levels is None
                else codes_among(column, feature.levels, UNSEEN)
                for feature, column in zip(self.features, self.columns(table), strict=True)
            ]
        )

    def surprises(self, table: Table, x: Floats) -> Iterator[Notice]:
        """Signs that the table, read as `x`, is coded otherwise than the training file."""
        for j, column in enumerate(self.columns(table)):
            values, (low, high), sign = x[:, j], self.ranges[j], self.signs[j]
            if self.features[j].levels is not None:
                if len(rows := np.flatnonzero(values == UNSEEN)):
                    levels = listing(sorted(set(np.array(column.texts())[rows])), 4)
                    yield Notice(
                        "unseen-level",
                        f"In {counted(len(rows), 'row')}, '{column.name}' has a level that training did not: "
                        f"{levels}. It counts as none of the known ones.",
                    )
            elif column.sign not in ("", sign) and (sign or column.sign == "%"):
                yield Notice(
                    "other-unit",
                    f"'{column.name}' is in {column.sign} here, but was {f'in {sign}' if sign else 'plain numbers'} in "
                    "training. Nothing is converted, except that 12% is read as 0.12.",
                )
            elif high > low and len(
                rows := np.flatnonzero(np.maximum(low - values, values - high) > FAR * (high - low))
            ):
                yield Notice(
                    "far-outside",
                    f"In {counted(len(rows), 'row')}, first at {column.context.place(int(rows[0]))}, '{column.name}' "
                    f"lies far outside its training range of {low:.5g} to {high:.5g}. Check its unit.",
                )


def stack(columns: Sequence[Floats]) -> Floats:
    """Columns side by side, filled in blocks that stay in the cache."""
    matrix = np.empty((len(columns[0]), len(columns)))

    def fill(part: slice) -> None:
        matrix[part] = np.array([column[part] for column in columns], dtype=float).T

    share(fill, row_blocks(*matrix.shape, least=1024))
    return matrix
