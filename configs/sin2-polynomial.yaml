# Polynomial degree on 25 noisy points: the classic U, and six criteria.
dataset: {name: sin2, n: 25, noise: 0.2}
learner: polynomial
grid:
  degree: {from: 1, to: 10}
cv: {folds: 5}
seed: 94  # a typical sample: its CV error and true risk are near the medians of 100 seeds
