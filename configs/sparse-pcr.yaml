# Principal components ignore the target, so on unrelated inputs nearly all of them are needed.
dataset: {name: sparse, inputs: 20}
learner: pcr
grid:
  components: {from: 0, to: 20}
