# Boosted trees: the training error keeps falling with the rounds, and the CV error turns.
dataset: {name: mixture, n: 300, noise: 0.4}
learner: boosting
grid:
  rounds: [5, 10, 20, 50, 100, 200, 400, 800]
loss: log
