# Five of fifty inputs matter: fit shows which the lasso keeps, and plot --kind path how they enter.
dataset: {name: sparse}
learner: lasso
