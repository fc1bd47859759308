# A pruned tree: fit prints it as rules, and plot --kind fit draws it.
dataset: haberman
learner: tree
grid:
  leaves: {from: 1, to: 12}
loss: brier
