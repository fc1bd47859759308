"""Cox's partial likelihood, with Efron's rule for tied times."""

from dataclasses import dataclass

import numpy as np

from predlearn_cli.core.arrays import Floats, sorted_distinct, summed
from predlearn_cli.core.target import Target
from predlearn_cli.learners.glm.likelihoods import Likelihood

LEAST_TOTAL = 1e-290  # of a risk set's hazards, beside the greatest; a smaller one has lost its digits


@dataclass(frozen=True)
class _Hazards:
    """At one vector of parameters; or at several, along a first axis."""

    scores: Floats  # (n,)
    relative: Floats  # (n,): weight × exp(score − the greatest score)
    totals: Floats  # (events,): the sum of those over each event's risk set


class PartialLikelihood(Likelihood):
    """The rows are held latest first, with each time's events after its censored rows.

    An event's risk set is then every row up to the last of its ties. Of d tied events, Efron's rule takes the k-th
    to have lost k/d of them all. With row weights, each counts as their mean, as in R's `coxph`.
    """

    intercepts = 0

    def __init__(self, x: Floats, target: Target) -> None:
        assert target.follow_up is not None
        order = np.lexsort((target.follow_up.events, -target.follow_up.times))
        super().__init__(np.asfortranarray(x[order]), target.take(order))
        follow_up = target.follow_up[order]
        self.weights = self.target.row_weights
        self.event_weights = self.weights * follow_up.events
        self.events = np.flatnonzero(follow_up.events)
        times = follow_up.times[self.events]
        self.is_by_horizon = times <= follow_up.horizon
        _, self.firsts, self.tie, sizes = np.unique(-times, return_index=True, return_inverse=True, return_counts=True)
        starts = self.events[self.firsts]
        # Of tied events, or of censored rows.
        self.run_starts = sorted_distinct(np.r_[0, starts, starts + sizes, len(x)])[:-1]
        self.event_runs = np.searchsorted(self.run_starts, starts)
        self.lost = (np.arange(len(times)) - self.firsts[self.tie]) / sizes[self.tie]
        self.mean_weights = self._over_ties(self.weights[self.events]) / sizes[self.tie]
        # Each row is in the risk set of this event, and of all that come after it here.
        self.first_set = np.searchsorted((starts + sizes)[self.tie], np.arange(len(x)), "right")

    def null_intercepts(self) -> Floats:
        return np.zeros(0)

    def value_and_gradient(self, params: Floats) -> tuple[float, Floats]:
        hazards = self._hazards(params)
        if not hazards.totals.min() > LEAST_TOTAL:
            return np.inf, np.zeros_like(params)
        value = self.mean_weights @ np.log(hazards.totals) - self.event_weights @ (
            hazards.scores - hazards.scores.max()
        )
        return float(value), summed(self._expected_events(hazards) - self.event_weights, self.x)

    def hessian(self, params: Floats) -> Floats:
        """Each event adds the covariance of x over its risk set."""
        hazards = self._hazards(params)
        rows = self.x * np.sqrt(self._expected_events(hazards))[:, None]
        # The k-th of a time's events has the mean (whole − lost_k · tied) / total_k, so its squares add up by time.
        whole, tied = self._by_time(self.x.T * hazards.relative)
        scale = hazards.totals[self.firsts]
        counts = self.mean_weights * (scale[self.tie] / hazards.totals) ** 2
        a, b, c = (np.add.reduceat(counts * self.lost**power, self.firsts) for power in range(3))
        whole, tied = whole / scale, tied / scale
        of_means = summed(a * whole - b * tied, whole.T) + summed(c * tied - b * whole, tied.T)
        hessian: Floats = summed(rows.T, rows) - of_means
        return hessian

    def row_gradients(self, params: Floats) -> Floats:
        """The score residuals, negated."""
        hazards = self._hazards(params)
        means = self._over_risk_sets(self.x.T * hazards.relative) / hazards.totals
        jumps = self.mean_weights / hazards.totals
        gradients = self.x.T * self._expected_events(hazards) - hazards.relative * self._while_at_risk(means * jumps)
        over_ties = self._over_ties(means) / self._over_ties(np.ones(len(jumps)))
        gradients[:, self.events] -= self.weights[self.events] * (self.x[self.events].T - over_ties)
        return np.transpose(gradients)

    def log_baselines(self, params: Floats) -> Floats:
        """From params (size, G): the log of the cumulative hazard by the horizon, at a score of 0."""
        hazards = self._hazards(params.T)
        logs: Floats = np.log((self.mean_weights / hazards.totals) @ self.is_by_horizon) - hazards.scores.max(axis=1)
        return logs

    def _hazards(self, params: Floats) -> _Hazards:
        scores = summed(params, self.x.T)
        relative = np.exp(scores - scores.max(axis=-1, keepdims=True))
        relative *= self.weights
        return _Hazards(scores, relative, self._over_risk_sets(relative))

    def _expected_events(self, hazards: _Hazards) -> Floats:
        """(n,): each row's cumulative hazard over its follow-up, times its weight."""
        return hazards.relative * self._while_at_risk(self.mean_weights / hazards.totals)

    def _by_time(self, by_row: Floats) -> tuple[Floats, Floats]:
        """From (…, n) to (…, times with an event): the sums over all the rows at risk, and over the tied events."""
        runs = np.add.reduceat(by_row, self.run_starts, axis=-1)
        return np.cumsum(runs, axis=-1).take(self.event_runs, axis=-1), runs.take(self.event_runs, axis=-1)

    def _over_risk_sets(self, by_row: Floats) -> Floats:
        """From (…, n) to (…, events)."""
        whole, tied = self._by_time(by_row)
        sums: Floats = whole.take(self.tie, axis=-1) - self.lost * tied.take(self.tie, axis=-1)
        return sums

    def _while_at_risk(self, by_event: Floats) -> Floats:
        """From (…, events) to (…, n): the sum over the risk sets that hold each row, by its part in them."""
        onward = np.zeros((*by_event.shape[:-1], len(self.events) + 1))
        onward[..., :-1] = np.cumsum(by_event[..., ::-1], axis=-1)[..., ::-1]
        sums = onward.take(self.first_set, axis=-1)
        sums[..., self.events] -= self._over_ties(self.lost * by_event)
        return sums

    def _over_ties(self, by_event: Floats) -> Floats:
        """For each event, the sum over those at its time."""
        if len(self.firsts) == len(self.events):
            return by_event
        sums: Floats = np.add.reduceat(by_event, self.firsts, axis=-1).take(self.tie, axis=-1)
        return sums
