# Screening 2,000 noise columns inside each fold: nested-cv gives about 50%, as it should.
# `fit` shows the training error of a screen that has seen every row.
dataset: {name: noise, n: 100, inputs: 2000}
learner: logistic
grid: {lambda: 10}
preprocess: {screen: 50}
