# Kernel ridge: a narrow kernel needs a large penalty, and a wide one a small penalty.
dataset: {name: sin2, n: 100}
learner: kernel-ridge
grid:
  width: [0.1, 0.2, 0.4, 0.8, 1.6, 3.2]
  lambda: {from: 1e-8, to: 10, count: 10, log: true}
