# k-NN regression on the same 25 points.
dataset: {name: sin2, n: 25, noise: 0.2}
learner: knn
grid:
  k: {from: 1, to: 10}
cv: {folds: 5}
seed: 94  # a typical sample: its CV error and true risk are near the medians of 100 seeds
