from tests.learners.subjects.subject import Subject
from tests.reference import sparse

SUBJECTS = [
    Subject("lasso", "regression", sparse.lasso, {"lambda": [0.0, 0.003, 0.1]}, rows=16),
    Subject("lasso", "regression", sparse.lasso, {"mix": [0.0, 0.4], "lambda": [0.1]}, rows=12),
    Subject(
        "lasso",
        "classification",
        sparse.logistic_lasso,
        {"mix": [0.5, 1.0], "lambda": [0.023]},
        tolerance=1e-6,
        rows=12,
    ),
]
