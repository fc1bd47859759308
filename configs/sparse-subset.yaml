# Five of twenty inputs matter: the best subset of each size, searched for afresh in every fold.
dataset: {name: sparse, inputs: 20}
learner: subset
grid:
  size: {from: 0, to: 20}
