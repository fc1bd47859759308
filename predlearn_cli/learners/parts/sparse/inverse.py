"""The inverse of the Hessian among the active weights, kept up as they enter and leave.

It only proposes steps, and the true gradient judges them. So it may be damped, or out of date, at no cost in accuracy.
"""

from abc import ABC, abstractmethod

import numpy as np

from predlearn_cli.core.arrays import Floats, Ints, squared_norms
from predlearn_cli.learners.parts.sparse.losses import SmoothLoss

DAMPING = 1e-10
"""Added to the diagonal, relatively. Dependent columns then give a very long step, on which one of them reaches 0."""

BLOCK = 64


class Inverse(ABC):
    """Of H + diag(ridge), among `members`."""

    def __init__(self, loss: SmoothLoss, ridge: Floats) -> None:
        self.loss = loss
        self.ridge = ridge  # (size,)
        self.members: Ints = np.zeros(0, dtype=int)

    @abstractmethod
    def add(self, entering: Ints) -> None:
        """Appends members. Raises LinAlgError if rounding has built up, so that a new start is needed."""

    @abstractmethod
    def remove(self, position: int) -> None:
        """The last member takes the place of the one that leaves."""

    @abstractmethod
    def times(self, vector: Floats) -> Floats: ...

    @abstractmethod
    def dof(self) -> float:
        """trace((H + ridge)⁻¹ H): without a ridge, the rank of H, but for the damping."""


def inverse_among(loss: SmoothLoss, ridge: Floats, members: Ints) -> Inverse:
    inverse = ByRows(loss, ridge) if outnumber_rows(loss, ridge, members) else Factored(loss, ridge)
    inverse.add(members)
    return inverse


def outnumber_rows(loss: SmoothLoss, ridge: Floats, members: Ints) -> bool:
    """Whether the Hessian is better inverted through the rows, which needs a ridge."""
    return len(members) > loss.rank_bound + BLOCK and bool(ridge[members].max() > 1e-7 * loss.sd[members].max() ** 2)


def without(values: Floats, position: int) -> Floats:
    """In the order that `Inverse.remove` leaves. `values` is overwritten."""
    values[position] = values[-1]
    return values[:-1]


class Factored(Inverse):
    """As R Rᵀ. A member enters by Gram–Schmidt and leaves by a reflection, so R stays accurate."""

    def __init__(self, loss: SmoothLoss, ridge: Floats) -> None:
        super().__init__(loss, ridge)
        self.factor = np.zeros((0, 0))
        self.added = np.zeros(len(ridge))  # to the diagonal

    def add(self, entering: Ints) -> None:
        for start in range(0, len(entering), BLOCK):
            self._add_block(entering[start : start + BLOCK])

    def _add_block(self, entering: Ints) -> None:
        old = len(self.members)
        members = np.concatenate([self.members, entering])
        hessian = self.loss.hessian(members, entering)
        # The floor serves where the classes are told apart so surely that the curvature underflows.
        diagonal = np.maximum(hessian[old:].diagonal(), 1e-12 * self.loss.sd[entering] ** 2)
        self.added[entering] = added = self.ridge[entering] + DAMPING * diagonal
        along = np.dot(self.factor.T, hessian[:old])
        schur = hessian[old:] + np.diag(added) - np.dot(along.T, along)
        corner = 1 / np.sqrt(schur) if schur.size == 1 and schur > 0 else np.linalg.inv(np.linalg.cholesky(schur).T)
        factor = np.empty((len(members), len(members)))
        factor[:old, :old] = self.factor
        factor[old:, :old] = 0
        factor[:old, old:] = np.dot(np.dot(self.factor, along), -corner)
        factor[old:, old:] = corner
        self.factor = factor
        self.members = members

    def remove(self, position: int) -> None:
        """Reflects the columns until the leaving row lies along the last one alone, then drops both."""
        normal = self.factor[position].copy()
        normal[-1] += np.copysign(np.sqrt(normal @ normal), normal[-1])
        rest = without(self.factor, position)
        reflected = np.dot(np.dot(rest, normal)[:, None], normal[None, :-1] * (-2 / (normal @ normal)))
        reflected += rest[:, :-1]
        self.factor = reflected
        self.members = without(self.members, position)

    def times(self, vector: Floats) -> Floats:
        product: Floats = np.dot(self.factor, np.dot(vector, self.factor))
        return product

    def dof(self) -> float:
        return len(self.members) - float(self.added[self.members] @ squared_norms(self.factor))


class ByRows(Inverse):
    """By Woodbury's identity: (D + X Xᵀ)⁻¹ = S (I − U (I + UᵀU)⁻¹ Uᵀ) S, with S = D^−½ and U = S X."""

    def __init__(self, loss: SmoothLoss, ridge: Floats) -> None:
        super().__init__(loss, ridge)
        self.scale = 1 / np.sqrt(np.where(ridge > 0, ridge, 1e-7) + DAMPING * loss.sd**2)  # an intercept has no ridge
        self.root = np.zeros((0, loss.rank_bound))
        self.core = np.eye(loss.rank_bound)  # (I + UᵀU)⁻¹

    def add(self, entering: Ints) -> None:
        root = self.loss.root(entering)
        root *= self.scale[entering, None]
        if len(self.members):
            self._update(root, 1)
            self.root = np.vstack([self.root, root])
        else:
            self.core = np.linalg.inv(self.core + root.T @ root)
            self.root = root
        self.members = np.concatenate([self.members, entering])

    def remove(self, position: int) -> None:
        self._update(self.root[[position]], -1)
        self.root = without(self.root, position)
        self.members = without(self.members, position)

    def _update(self, root: Floats, sign: int) -> None:
        """The core, after adding sign × rootᵀ root to its inverse."""
        along = root @ self.core
        self.core -= np.dot(along.T, np.linalg.solve(sign * np.eye(len(root)) + along @ root.T, along))

    def times(self, vector: Floats) -> Floats:
        scale = self.scale[self.members]
        scaled = scale * vector
        product: Floats = scale * (scaled - self.root @ (self.core @ (scaled @ self.root)))
        return product

    def dof(self) -> float:
        return len(self.core) - float(np.trace(self.core))
