from tests.learners.subjects.subject import Subject
from tests.reference import reduced

SUBJECTS = [
    Subject("kernel-ridge", "regression", reduced.kernel_ridge, {"width": [0.3, 5.0], "lambda": [1e-3, 1.0]}),
    Subject(
        "kernel-ridge", "regression", reduced.kernel_ridge, {"lambda": [1e-3, 1.0]}, {"centres": 6}, order_matters=True
    ),
]
