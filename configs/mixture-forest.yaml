# A random forest: more trees only steady it, and the size of its leaves sets its complexity.
dataset: {name: mixture, n: 300}
learner: forest
grid:
  min_leaf: [1, 3, 10, 30]
  trees: 100
loss: brier
