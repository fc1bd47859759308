"""The text step: TF-IDF of words, reduced to a score for the target, so that any learner can take it.

The score is the words' part of a ridge regression on the words and the other features. A training row gets its score
from a fit that left it out, or the learner would trust the score far more than new rows deserve.
"""

import hashlib
import pickle
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from predlearn_cli.base.archive import stored
from predlearn_cli.core.arrays import Floats, Ints
from predlearn_cli.core.dataset import UNSUPERVISED, Dataset, Feature
from predlearn_cli.core.features.screening import most_associated
from predlearn_cli.core.features.sparse_ridge import centred, fit_ridge
from predlearn_cli.core.features.step import Step
from predlearn_cli.core.rows import Documents, Rows

LEAST_ROWS = 2  # that hold a word; one row's own word predicts nothing
MOST_WORDS = 100_000  # the commonest; rarer ones would swell the model file, and add little
FOLDS = 5
MOST_CLASSES = 50  # that get a score; each costs a regression
MOST_OTHERS = 20  # features in the regression beside the words
NUMBER_SD = 0.25  # there: a little above a common word's, so that numbers are penalised less, yet converge with words
COMPONENTS = 10  # without a target
MOST_REMEMBERED = 16  # training sets; enough for the inner folds of the outer folds that run side by side


@stored("vocabulary")
@dataclass(frozen=True)
class Vocabulary:
    """The words of one column."""

    name: str
    column: int
    words: tuple[str, ...]  # in alphabetical order
    idf: Floats  # (words,)

    @staticmethod
    def learn(data: Dataset, name: str) -> "Vocabulary":
        column, documents = data.place_of(name), data.documents[name]
        rows_with = documents.rows_with_each_word(data.x[:, column])
        commonest = np.argsort(-rows_with, kind="stable")[:MOST_WORDS]
        kept = np.sort(commonest[rows_with[commonest] >= LEAST_ROWS])
        idf = 1 + np.log((1 + len(data)) / (1 + rows_with[kept]))
        return Vocabulary(name, column, tuple(documents.words[place] for place in kept.tolist()), idf)

    def tf_idf(self, rows: Rows) -> Any:
        """Sparse (n, words): (1 + ln count) × idf, each row scaled to length 1. Made-up rows have no words."""
        from scipy import sparse

        if self.name not in rows.documents:
            return sparse.csr_array((len(rows), len(self.words)))
        matrix = rows.documents[self.name].counts_of(rows.x[:, self.column], self.words)
        matrix.data = (1 + np.log(matrix.data)) * self.idf[matrix.indices]
        lengths = np.sqrt(matrix.power(2) @ np.ones(len(self.words)))
        matrix.data /= np.repeat(lengths, np.diff(matrix.indptr))
        return matrix


@stored("text-scores")
@dataclass(frozen=True)
class TextScores(Step):
    """The text columns go, and their scores come after the last feature."""

    vocabularies: tuple[Vocabulary, ...]
    labels: tuple[str, ...]  # of a column's scores
    weights: tuple[Floats, ...]  # for each column, (words, scores)
    centres: tuple[Floats, ...]  # for each column, (scores,): the training rows' mean

    @staticmethod
    def learn(data: Dataset, names: Sequence[str]) -> tuple["TextScores", Dataset]:
        step, scores = _remembered(data, names)
        kept = [feature for feature in data.features if feature.name not in names]
        made = [Feature(f"{name}: {label}", part_of=name) for name in names for label in step.labels]
        return step, replace(data, x=step._with_scores(data.x, scores), features=(*kept, *made))

    def apply(self, rows: Rows) -> Rows:
        columns = zip(self.vocabularies, self.weights, self.centres, strict=True)
        scores = [vocabulary.tf_idf(rows) @ weights - centre for vocabulary, weights, centre in columns]
        return rows.with_x(self._with_scores(rows.x, scores))

    def _with_scores(self, x: Floats, scores: Sequence[Floats]) -> Floats:
        return np.hstack([np.delete(x, [each.column for each in self.vocabularies], axis=1), *scores])


Learned = tuple[TextScores, list[Floats]]
"""With the training rows' scores, (n, scores) for each column."""

_LEARNED: WeakKeyDictionary[Documents, dict[bytes, Learned]] = WeakKeyDictionary()


def _remembered(data: Dataset, names: Sequence[str]) -> Learned:
    """Every candidate asks for the same training sets, and this step may well cost more than their fits."""
    columns = [np.ascontiguousarray(data.x), data.target, data.group, data.time]
    key = hashlib.sha256(pickle.dumps([names, data.features, data.task, data.classes, data.positive, columns])).digest()
    known = _LEARNED.setdefault(data.documents[names[0]], {})
    learned = known.pop(key, None) or _learn(data, names)
    known[key] = learned
    for oldest in list(known)[:-MOST_REMEMBERED]:
        known.pop(oldest, None)
    return learned


def _learn(data: Dataset, names: Sequence[str]) -> Learned:
    vocabularies = tuple(Vocabulary.learn(data, name) for name in names)
    matrices = [vocabulary.tf_idf(data) for vocabulary in vocabularies]
    if data.task in UNSUPERVISED:
        labels = tuple(f"component {place + 1}" for place in range(COMPONENTS))
        weights = [_leading_axes(matrix) for matrix in matrices]
        scores = [matrix @ axes for matrix, axes in zip(matrices, weights, strict=True)]
        centres = [each.mean(axis=0) for each in scores]
        scores = [each - centre for each, centre in zip(scores, centres, strict=True)]
        return TextScores(vocabularies, labels, tuple(weights), tuple(centres)), scores
    return _regressed(data, vocabularies, matrices)


def _regressed(data: Dataset, vocabularies: tuple[Vocabulary, ...], matrices: Sequence[Any]) -> Learned:
    from scipy import sparse

    design = sparse.hstack([*matrices, *_other_features(data, vocabularies)], format="csr")
    responses, row_weights = _responses(data)
    folds = _folds(data)
    trains = row_weights[:, None] * (folds[:, None] != np.arange(folds.max() + 1))
    ends = np.cumsum([matrix.shape[1] for matrix in matrices])
    weights = [np.empty((matrix.shape[1], len(responses))) for matrix in matrices]
    scores = [np.empty((len(data), len(responses))) for _ in matrices]
    for place, response in enumerate(responses.values()):
        fits = fit_ridge(design, response, row_weights, folds)
        for column, (matrix, end) in enumerate(zip(matrices, ends, strict=True)):
            words = slice(end - matrix.shape[1], end)
            weights[column][:, place] = fits.on_all[words]
            scores[column][:, place] = centred(matrix @ fits.by_fold[words], trains)[np.arange(len(data)), folds]
    centres = [row_weights @ matrix @ each / len(data) for matrix, each in zip(matrices, weights, strict=True)]
    return TextScores(vocabularies, tuple(responses), tuple(weights), tuple(centres)), scores


def _responses(data: Dataset) -> tuple[dict[str, Floats], Floats]:
    """What is regressed on the words, by the score's label; and the rows' weights, of mean 1."""
    target = data.target
    weights = target.row_weights
    if (follow_up := target.follow_up) is not None:  # the events less the cumulative hazard: martingale residuals
        hazard = -np.log(follow_up.survival().just_before(follow_up.times).clip(np.finfo(float).tiny))
        responses = {"score": follow_up.events - hazard}
    elif data.task != "classification":
        responses = {"score": data.y.astype(float)}
    elif len(data.classes) == 2:
        responses = {"score": (data.y == data.positive).astype(float)}
    else:
        commonest = np.sort(np.argsort(-data.class_sizes, kind="stable")[:MOST_CLASSES])
        responses = {data.classes[code]: (data.y == code).astype(float) for code in commonest}
    if target.offset is not None:  # a rate, which is surer the longer the exposure
        responses, weights = {"score": data.y / target.exposure}, weights * target.exposure
    return responses, weights / weights.mean()


def _other_features(data: Dataset, vocabularies: Sequence[Vocabulary]) -> list[Any]:
    """Sparse columns for those that tell most, so that the words are not spent on what they explain."""
    from scipy import sparse

    others = np.delete(np.arange(len(data.features)), [each.column for each in vocabularies])
    if len(others) > MOST_OTHERS:
        others = others[most_associated(data.with_features(others), MOST_OTHERS)]
    blocks = []
    for j in others:
        column = data.x[:, j]
        present = column[~np.isnan(column)]
        if data.features[j].levels is not None:
            codes = np.unique(column, return_inverse=True)[1]
            blocks.append(sparse.csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes))))
        elif len(present) and np.ptp(present):
            scaled = NUMBER_SD * (column - present.mean()) / present.std()
            blocks.append(sparse.csr_array(np.nan_to_num(scaled)[:, None]))
    return blocks


def _folds(data: Dataset) -> Ints:
    """As new rows will differ from the training rows: whole groups, stretches of time, or else rows at random."""
    if data.group is not None and np.ptp(data.group):
        _, first_rows, units = np.unique(data.group, return_index=True, return_inverse=True)
        units = np.argsort(np.argsort(first_rows))[units]  # in order of appearance, however they are numbered
    elif data.time is not None:
        in_time: Ints = np.argsort(np.argsort(data.time, kind="stable")) * FOLDS // len(data)
        return in_time
    else:
        units = np.arange(len(data))
    shuffled: Ints = np.random.default_rng(0).permutation(units.max() + 1)[units]
    return shuffled % FOLDS


def _leading_axes(matrix: Any) -> Floats:
    """(words, COMPONENTS): latent semantic analysis. Columns beyond the matrix's size are 0."""
    from scipy.sparse.linalg import svds

    axes = np.zeros((matrix.shape[1], COMPONENTS))
    count = min(COMPONENTS, min(matrix.shape) - 1)
    if count > 0:
        start = np.random.default_rng(0).random(min(matrix.shape))
        _, sizes, found = svds(matrix, count, v0=start)
        axes[:, :count] = found[np.argsort(-sizes)].T
    return axes
