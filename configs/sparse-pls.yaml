# Partial least squares follows the target, so a few components do what takes pcr nearly all twenty.
dataset: {name: sparse, inputs: 20}
learner: pls
grid:
  components: {from: 0, to: 20}
