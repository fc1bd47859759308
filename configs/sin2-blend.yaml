# A blend of three learners on their default grids, its weights learned inside each fold.
dataset: {name: sin2, n: 100}
candidates:
  - learner: polynomial
  - learner: knn
  - learner: basis
combine: blend
