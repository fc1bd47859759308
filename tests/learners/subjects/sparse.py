from tests.learners.subjects.subject import Subject
from tests.reference import sparse

SUBJECTS = [
    Subject("lasso", "regression", sparse.lasso, {"lambda": [0.0, 0.003, 0.1, 5.0]}),
    Subject("lasso", "regression", sparse.lasso, {"mix": [0.0, 0.4], "lambda": [0.01, 0.3]}),
    Subject("lasso", "classification", sparse.logistic_lasso, {"lambda": [0.013, 0.11]}, tolerance=1e-6, rows=14),
    Subject(
        "lasso", "classification", sparse.logistic_lasso, {"lambda": [0.03]}, {"mix": 0.5}, tolerance=1e-6, rows=14
    ),
]
