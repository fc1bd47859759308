# A threshold that is learned to find 80% of the deaths: try nested-cv.
dataset: {name: haberman, positive: died}
learner: logistic
loss: log
threshold: {sensitivity: 0.8}
