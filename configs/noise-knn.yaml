# Nothing predicts these classes, yet the best k seems to: try nested-cv --trials.
dataset: {name: noise, n: 50, inputs: 5}
learner: knn
grid:
  k: {from: 1, to: 15, step: 2}
