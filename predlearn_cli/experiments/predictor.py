"""A fitted model with its preprocessing, as one value and as a file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from predlearn_cli import __version__
from predlearn_cli.core import archive
from predlearn_cli.core.arrays import Floats, row_blocks
from predlearn_cli.core.candidate import Params
from predlearn_cli.core.errors import UserError
from predlearn_cli.core.learner import ModelPath
from predlearn_cli.core.losses import Loss
from predlearn_cli.core.preprocessing import Encoding
from predlearn_cli.core.threads import share
from predlearn_cli.data.formats.source import refuse_large_archive
from predlearn_cli.data.schema import Schema

MODEL_FORMAT = 1
_KIND = "predlearn model"


@archive.stored("model")
@dataclass(frozen=True)
class Model:
    learner: str
    params: Params
    schema: Schema
    encoding: Encoding
    path: ModelPath  # of one value
    loss: Loss

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        """The decisions (n,), and what they rest on: (n, classes) probabilities, or (n,) values."""

        def block(part: slice) -> tuple[Floats, Floats]:
            prediction = self.path.predict(self.encoding.apply(x[part]))
            return self.loss.decide(prediction)[:, 0], prediction.values[..., 0].T

        decided, values = zip(*share(block, row_blocks(len(x), max(len(self.encoding.source), 64))), strict=True)
        return np.concatenate(decided), np.concatenate(values)

    def to_bytes(self) -> bytes:
        return archive.pack(self, kind=_KIND, format=MODEL_FORMAT, version=__version__)


def load_model(path: Path) -> Model:
    def check(header: dict[str, Any]) -> None:
        if header["kind"] != _KIND or header["format"] < 1:
            raise ValueError
        if header["format"] > MODEL_FORMAT:
            raise UserError(
                f"The model has format {header['format']}, newer than this version's {MODEL_FORMAT}.",
                "Upgrade predlearn.",
                path.name,
            )

    with path.open("rb") as file:
        try:
            refuse_large_archive(file, path.name)
            model: Model = archive.unpack(file, check)
            model.predict(np.zeros((1, len(model.schema.features))))  # parts that do not fit together fail here
        except archive.DAMAGE:
            raise UserError(
                "This is not a predlearn model, or it is damaged.",
                "Make one with `predlearn fit CONFIG --save FILE`.",
                path.name,
            ) from None
    return model
