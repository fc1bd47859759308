"""The columns that a linear model weighs: the inputs themselves, their monomials, or basis functions.

Each expansion can `expand` inputs to its columns, give those columns' `names`, and restate weights on them as
`coefficients` in the data's units.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from predlearn_cli.base.archive import stored
from predlearn_cli.base.caching import cached_property
from predlearn_cli.base.errors import UserError
from predlearn_cli.core.arrays import MAX_CELLS, PIECE_CELLS, Floats, Ints, row_blocks
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.core.features.encoding import Encoding

Term = tuple[tuple[int, int], ...]
"""(input, power) pairs, by input."""

Coefficients = dict[str, Any]
"""By term, the constant being '': a number, or an array of them where several models are restated at once."""
MAX_TERMS = 5000
MAX_DEGREE = 100
COUNTLESS = 10**15
Kind = Literal["fourier", "rbf", "spline"]


def first_levels(encoding: Encoding) -> Ints:
    """(m,): for an indicator, the input that marks its category's first level; for a number, itself."""
    return np.searchsorted(encoding.source, encoding.source)


def reference_levels(encoding: Encoding) -> list[str]:
    """The names of the first levels, which have no coefficient of their own."""
    names = encoding.names
    return [names[j] for j in encoding.spans[:, 0]]


def against_first_levels(weights: Floats, encoding: Encoding) -> tuple[Ints, Floats, Floats]:
    """Weights (m, …) without first levels: the inputs that stay, their weights, and what the intercept gains."""
    first = first_levels(encoding)
    is_baseline = ~encoding.is_number & (first == np.arange(len(first)))
    baselines = np.zeros_like(weights)
    baselines[is_baseline] = weights[is_baseline]
    kept = np.flatnonzero(~is_baseline)
    return kept, weights[kept] - baselines[first[kept]], baselines.sum(axis=0)


def input_coefficients(weights: Floats, encoding: Encoding) -> Coefficients:
    """Weights (1 + m, …) on a constant and the inputs, in the data's units."""
    kept, slopes, baseline = against_first_levels((weights[1:].T * encoding.factor).T, encoding)
    intercept = weights[0] - encoding.offset[kept] @ slopes + baseline
    names = encoding.names
    return by_name(["", *(names[j] for j in kept)], [intercept, *slopes])


def named_coefficients(terms: dict[Term, Any], encoding: Encoding) -> Coefficients:
    """Replaces each first level's indicator by 1 − the other levels', and names the terms."""
    terms = dict(terms)
    first = first_levels(encoding)
    for baseline in np.unique(first[~encoding.is_number]).tolist():
        others = np.flatnonzero(first == baseline)[1:].tolist()
        for term in [term for term in terms if (baseline, 1) in term]:
            weight = terms.pop(term)
            rest = tuple(pair for pair in term if pair[0] != baseline)
            terms[rest] = terms[rest] + weight
            for other in others:
                sibling = tuple(sorted((*rest, (other, 1))))
                terms[sibling] = terms[sibling] - weight
    return by_name(term_names(terms, encoding), terms.values())


def term_names(terms: Iterable[Term], encoding: Encoding) -> list[str]:
    """Such as 'a^2*colour=red'."""
    names = encoding.names
    return ["*".join(names[j] if power == 1 else f"{names[j]}^{power}" for j, power in term) for term in terms]


def by_name(names: Sequence[str], values: Iterable[Any]) -> Coefficients:
    """Refuses two terms of one name, since one would be lost."""
    named = dict(zip(names, values, strict=True))
    if len(named) < len(names):
        raise UserError("A column has the same name as a product of others, such as 'a*b' or 'x^2'.", "Rename it.")
    return named


@stored("polynomials")
@dataclass(frozen=True)
class Polynomials:
    """Term t is Π_j P_j[exponents[t, j]], where P[0] = 1 and P[k+1] = ((z − a[k])·P[k] − b[k]·P[k−1]) / c[k]."""

    exponents: Ints  # (p, m); the first term is the constant
    recurrence: Floats  # (3, degree, m): a, b and c

    @staticmethod
    def monomials(encoding: Encoding, degree: int) -> "Polynomials":
        """Plain powers and products of the inputs."""
        recurrence = np.zeros((3, degree, len(encoding.source)))
        recurrence[2] = 1
        return Polynomials(exponents_up_to(degree, encoding), recurrence)

    @property
    def degree(self) -> int:
        return len(self.recurrence[0])

    def columns(self, z: Floats) -> Floats:
        """(p, n)"""
        a, b, c = self.recurrence[..., None]
        inputs = np.ascontiguousarray(z.T)
        table = np.empty((len(a) + 1, *inputs.shape))
        table[0] = 1
        scratch = np.empty_like(inputs)
        for k in range(len(a)):
            following = np.subtract(inputs, a[k], out=table[k + 1])
            if k:
                following *= table[k]
                following -= np.multiply(b[k], table[k - 1], out=scratch)
            following *= 1 / c[k]
        table = table.reshape(-1, len(z))
        if len(inputs) == 1 and len(table) == len(self.exponents):
            return table
        terms: Floats = table[self._factors[0]]
        for factor in self._factors[1:]:
            terms *= table[factor]
        return terms

    def expand(self, z: Floats) -> Floats:
        """(n, p − 1): without the constant."""
        return self.columns(z)[1:].T

    @cached_property
    def _factors(self) -> Ints:
        """(slots, p): the rows of the table of P that multiply to each term; row 0 is a 1."""
        terms, inputs = np.nonzero(self.exponents)
        slots = np.arange(len(terms)) - np.searchsorted(terms, terms)
        factors = np.zeros((slots.max(initial=0) + 1, len(self.exponents)), dtype=int)
        factors[slots, terms] = self.exponents[terms, inputs].astype(int) * self.exponents.shape[1] + inputs
        return factors

    def in_powers_of(self, offset: Floats, factor: Floats) -> Floats:
        """(p, p): column t holds term t's coefficients on the monomials of x, where z = (x − offset) × factor."""
        a, b, c = self.recurrence
        degree, m = a.shape
        single = np.zeros((degree + 1, degree + 1, m))  # [k, power, input]
        single[0, 0] = 1
        for k in range(degree):
            single[k + 1] = -(offset * factor + a[k]) * single[k] - (b[k] * single[k - 1] if k else 0)
            single[k + 1, 1:] += factor * single[k, :-1]
            single[k + 1] /= c[k]
        change = np.ones((len(self.exponents),) * 2)
        for j, powers in enumerate(self.exponents.T):
            has = powers > 0
            change[:, has] *= single[powers[has], powers[:, None], j]
            change[np.ix_(has, ~has)] = 0
        return change

    @property
    def _terms(self) -> list[Term]:
        return [tuple((int(j), int(powers[j])) for j in np.flatnonzero(powers)) for powers in self.exponents]

    def names(self, encoding: Encoding) -> list[str]:
        """Each column by its leading monomial."""
        return term_names(self._terms[1:], encoding)

    def coefficients(self, weights: Floats, encoding: Encoding) -> Coefficients:
        """From weights (p, …), the constant's first."""
        if self.degree == 1:  # spares a p × p matrix
            return input_coefficients(self._on_inputs(weights), encoding)
        raw = self.in_powers_of(encoding.offset, encoding.factor) @ weights
        return named_coefficients(dict(zip(self._terms, raw, strict=True)), encoding)

    def _on_inputs(self, weights: Floats) -> Floats:
        """Weights on terms of degree 1, (z − a)/c, as weights on z."""
        a, _, c = self.recurrence[:, 0]
        slopes = (weights[1:].T / c).T
        return np.concatenate([[weights[0] - a @ slopes], slopes])


def exponents_up_to(degree: int, encoding: Encoding) -> Ints:
    """An indicator enters a term at most once, and never with another level of its feature."""
    m = len(encoding.source)
    after = np.where(encoding.is_number, np.arange(m), np.searchsorted(encoding.source, encoding.source, "right"))

    # A term is its inputs in ascending order, and `after` is the least input that may follow each.
    layer: list[tuple[int, ...]] = [()]
    terms = list(layer)
    for _ in range(degree):
        layer = [(*term, j) for term in layer for j in range(after[term[-1]] if term else 0, m)]
        terms += layer
    exponents = np.zeros((len(terms), m), dtype=np.int8)
    for powers, term in zip(exponents, terms, strict=True):
        for j in term:
            powers[j] += 1
    return exponents


def count_terms(degree: int, numbers: int, levels: list[int]) -> int:
    """Terms up to that degree, the constant included, in `numbers` inputs and categories with so many indicators."""
    products = [1]  # by how many categories enter
    for count in levels:
        products = [without + count * fewer for without, fewer in zip([*products, 0], [0, *products], strict=True)]
        products = products[: degree + 1]
    if min(degree, numbers) > 60:  # spares working out a number with thousands of digits
        return COUNTLESS
    return min(sum(ways * math.comb(degree - used + numbers, numbers) for used, ways in enumerate(products)), COUNTLESS)


def spelled(count: int) -> str:
    """A count from `count_terms`, for a message."""
    return f"{count:,}" if count < COUNTLESS else f"over {COUNTLESS:.0e}"


def refuse_large_expansion(degree: int, terms: int) -> None:
    if degree > MAX_DEGREE or (degree > 1 and terms > MAX_TERMS):
        raise UserError(
            f"Degree {degree} makes {spelled(terms)} terms; the limits are {MAX_TERMS:,} terms and "
            f"degree {MAX_DEGREE}.",
            "Lower the degree, or use fewer features.",
            "grid",
        )


@stored("functions")
@dataclass(frozen=True)
class Functions:
    """Functions of u, which runs from 0 to 1 over an input's training range. All are defined beyond it."""

    kind: Kind
    terms: int
    inputs: Ints  # the numbers that vary
    low: Floats
    span: Floats
    indicators: Ints

    @staticmethod
    def over(z: Floats, encoding: Encoding, kind: Kind, terms: int) -> "Functions":
        """The functions for these training rows."""
        inputs = np.flatnonzero(encoding.is_number & encoding.varies)
        low, high = z.min(axis=0)[inputs], z.max(axis=0)[inputs]
        return Functions(kind, terms, inputs, low, high - low, np.flatnonzero(~encoding.is_number))

    def expand(self, z: Floats) -> Floats:
        count = len(self.inputs) * len(self._positions)
        columns = np.empty((len(z), count + len(self.indicators)))
        for part in row_blocks(*columns.shape, PIECE_CELLS):
            block = z[part]
            values = self._values((block[:, self.inputs] - self.low) / self.span)
            columns[part, :count] = values.reshape(len(block), count)
            columns[part, count:] = block[:, self.indicators]
        return columns

    def _values(self, u: Floats) -> Floats:
        """(rows, inputs, functions)"""
        values: Floats
        if self.kind == "fourier":  # half-range cosines: a full period would force equal values at the two ends
            values = np.cos(u[..., None] * (np.pi * np.arange(1, self.terms + 1)))
        elif self.kind == "rbf":
            values = np.exp(-0.5 * ((u[..., None] - self._positions) * max(self.terms - 1, 2)) ** 2)
        else:
            values = self._cardinal_splines(u)
        return values

    @property
    def _positions(self) -> Floats:
        """The centres or knots, on u."""
        count = self.terms + (self.kind == "spline")
        return np.linspace(0, 1, count) if count > 1 else np.array([0.5])

    def _cardinal_splines(self, u: Floats) -> Floats:
        """The natural cubic splines that are 1 at one knot and 0 at the rest: straight beyond the ends."""
        t = u.ravel() * self.terms
        inside = np.clip(t, 0, self.terms)
        left = np.minimum(inside.astype(int), self.terms - 1)
        s = inside - left  # from 0 to 1 between two knots
        r = 1 - s
        beyond = t - inside
        # A value mixes the second derivatives and the heights at the two knots around it.
        at_left = np.arange(len(t)) * (self.terms + 1) + left
        mix = np.zeros(len(t) * (self.terms + 1))
        mix[at_left] = (r * r - 1) * r + beyond * (1 - 3 * r * r)
        mix[at_left + 1] = (s * s - 1) * s + beyond * (3 * s * s - 1)
        splines = (mix.reshape(len(t), self.terms + 1) @ self._bends).ravel()
        splines[at_left] += r - beyond
        splines[at_left + 1] += s + beyond
        return splines.reshape(*u.shape, self.terms + 1)

    @cached_property
    def _bends(self) -> Floats:
        """(knot, spline): a sixth of the second derivative, for knots one apart."""
        inner = self.terms - 1
        system = 4 * np.eye(inner) + np.eye(inner, k=1) + np.eye(inner, k=-1)
        return np.pad(np.linalg.solve(system, np.diff(np.eye(self.terms + 1), 2, axis=0)), ((1, 1), (0, 0)))

    def names(self, encoding: Encoding) -> list[str]:
        """Such as 'spline2(age at 40)': places are in the data's units."""
        inputs = encoding.names
        names = []
        for j, low, span in zip(self.inputs, self.low, self.span, strict=True):
            places = encoding.offset[j] + (low + span * self._positions) / encoding.factor[j]
            for number, place in enumerate(places, 1):
                if self.kind == "fourier":
                    names.append(f"cos{number}({inputs[j]})")
                else:
                    names.append(f"{self.kind}{number}({inputs[j]} at {place:.6g})")
        return names + [inputs[j] for j in self.indicators]

    def coefficients(self, weights: Floats, encoding: Encoding) -> Coefficients:
        """From weights (1 + p, …), the intercept's first."""
        count = len(self.inputs) * len(self._positions)
        functions = dict(zip(self.names(encoding)[:count], weights[1 : 1 + count], strict=True))
        levels: dict[Term, Floats] = {
            ((int(j), 1),): weight for j, weight in zip(self.indicators, weights[1 + count :], strict=True)
        }
        return functions | named_coefficients({(): weights[0], **levels}, encoding)


@stored("inputs")
@dataclass(frozen=True)
class Inputs:
    """The preprocessed inputs, as they are."""

    def expand(self, z: Floats) -> Floats:
        return z

    def names(self, encoding: Encoding) -> list[str]:
        return encoding.names

    def coefficients(self, weights: Floats, encoding: Encoding) -> Coefficients:
        """From weights (1 + m, …), the intercept's first."""
        return input_coefficients(weights, encoding)


Expansion = Inputs | Polynomials | Functions


def to_degree(degree: int, encoding: Encoding) -> Expansion:
    """The monomials of the inputs."""
    return Inputs() if degree == 1 else Polynomials.monomials(encoding, degree)


def polynomial_width(data: Dataset, degree: int) -> int:
    """Columns after expanding to that degree, which is refused if they are too many."""
    levels = [len(feature.levels) for feature in data.features if feature.levels is not None]
    terms = count_terms(degree, len(data.numeric), levels)
    refuse_large_expansion(degree, terms)
    return terms - 1


def function_width(data: Dataset, terms: int, inputs: int) -> int:
    """Columns after expanding each number to so many functions, which is refused if they are too many."""
    width = inputs + (terms - 1) * len(data.numeric)
    if terms > 1 and width > MAX_TERMS:
        raise UserError(
            f"{terms:,} terms per input make {width:,} columns; the limit is {MAX_TERMS:,}.",
            "Use fewer terms or features.",
            "grid",
        )
    return width


def refuse_large_matrix(rows: int, width: int) -> None:
    if rows * width > MAX_CELLS:
        raise UserError(
            f"{rows:,} rows of {width:,} columns exceed the limit of {MAX_CELLS:,} cells.",
            "Use fewer features, terms or rows.",
            "grid",
        )


def more_coefficients_than_rows(coefficients: int, rows: int) -> str | None:
    """Why an unpenalised fit is infeasible, if it is."""
    return f"{spelled(coefficients)} coefficients exceed the {rows:,} training rows" if coefficients > rows else None


def report(expansion: Expansion, intercept: float, weights: Floats, encoding: Encoding) -> dict[str, object]:
    """One linear score as a record holds it, in the data's units."""
    coefficients = expansion.coefficients(np.append(intercept, weights), encoding)
    return {"intercept": coefficients.pop(""), "coefficients": coefficients}
