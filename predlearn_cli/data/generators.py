"""Data drawn from a known distribution, so that a model's true risk can be worked out."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from predlearn_cli.core.arrays import Floats
from predlearn_cli.core.inference.risk import Population

Columns = dict[str, Floats]


@dataclass(frozen=True)
class Generator:
    summary: str
    defaults: dict[str, float]
    target: str | None
    draw: Callable[..., Columns]  # (stream, n, **settings)
    population: Callable[..., Population]  # (**settings)


def _sin2(x: Floats) -> Floats:
    return np.sin(2 * np.pi * x) ** 2


def _x2(x: Floats, slope: float) -> Floats:
    mean: Floats = x**2 + slope * x
    return mean


def _draw_curve(
    truth: Callable[..., Floats], stream: np.random.Generator, n: int, noise: float, **more: Any
) -> Columns:
    x = stream.random(n)
    return {"x": x, "y": truth(x, **more) + noise * stream.standard_normal(n)}


@cache
def _curve_population(truth: Callable[..., Floats], noise: float, **more: Any) -> Population:
    """Four Gauss points in each of 256 panels."""
    nodes, weights = np.polynomial.legendre.leggauss(4)
    x = ((np.arange(256)[:, None] + (nodes + 1) / 2) / 256).ravel()
    return Population(x[:, None], truth(x, **more), np.tile(weights, 256) / 512, noise)


def _moons(t: Floats, second: Floats) -> Floats:
    return np.column_stack([np.where(second, 1 - np.cos(t), np.cos(t)), np.where(second, 0.5 - np.sin(t), np.sin(t))])


def _draw_mixture(stream: np.random.Generator, n: int, noise: float) -> Columns:
    second = stream.permutation(n) % 2
    x = _moons(np.pi * stream.random(n), second) + noise * stream.standard_normal((n, 2))
    return {"x1": x[:, 0], "x2": x[:, 1], "class": second}


@cache
def _mixture_population(noise: float) -> Population:
    second, places = np.arange(2).repeat(LATTICE), np.tile(_lattice(), (2, 1))
    x = _moons(np.pi * places[:, 0], second) + noise * _normal_pairs(places[:, 1:])
    return Population(x, second, np.full(len(x), 1 / len(x)))


def _blob_centres(centres: int) -> Floats:
    """On a circle, neighbours 8 apart."""
    angles = 2 * np.pi * np.arange(centres) / centres
    places: Floats = np.column_stack([np.cos(angles), np.sin(angles)]) * (4 / math.sin(math.pi / max(centres, 2)))
    return places


def _draw_blobs(stream: np.random.Generator, n: int, centres: int) -> Columns:
    x = _blob_centres(centres)[stream.permutation(n) % centres] + stream.standard_normal((n, 2))
    return {"x1": x[:, 0], "x2": x[:, 1]}


@cache
def _blob_population(centres: int) -> Population:
    places = _lattice()
    x = _blob_centres(centres)[(places[:, 0] * centres).astype(int)] + _normal_pairs(places[:, 1:])
    return Population(x, np.zeros(len(x)), np.full(len(x), 1 / len(x)))


LATTICE = 6000


def _lattice() -> Floats:
    """Evenly spread points of the unit cube: multiples of irrational steps, modulo 1."""
    count = np.arange(LATTICE) + 0.5
    return np.column_stack([count / LATTICE, count * 0.7548776662466927 % 1, count * 0.5698402909980532 % 1])


def _normal_pairs(uniform: Floats) -> Floats:
    """Box and Muller's transform."""
    radius, angle = np.sqrt(-2 * np.log(uniform[:, 0])), 2 * np.pi * uniform[:, 1]
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


GENERATORS = {
    "sin2": Generator(
        "y = sin²(2πx) + noise, x uniform on [0, 1]",
        {"n": 25, "noise": 0.2},
        "y",
        partial(_draw_curve, _sin2),
        partial(_curve_population, _sin2),
    ),
    "x2": Generator(
        "y = x² + slope·x + noise, x uniform on [0, 1]",
        {"n": 10, "noise": 0.5, "slope": 0.0},
        "y",
        partial(_draw_curve, _x2),
        partial(_curve_population, _x2),
    ),
    "mixture": Generator(
        "two classes along interlocking half circles",
        {"n": 200, "noise": 0.25},
        "class",
        _draw_mixture,
        _mixture_population,
    ),
    "blobs": Generator(
        "round clusters in the plane, sd 1", {"n": 150, "centres": 3}, None, _draw_blobs, _blob_population
    ),
}
