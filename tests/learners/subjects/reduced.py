from tests.learners.subjects.subject import QUIRKS, Subject
from tests.reference import reduced

SUBJECTS = [
    Subject("kernel-ridge", "regression", reduced.kernel_ridge, {"width": [0.3, 5.0], "lambda": [1e-3, 1.0]}),
    Subject(
        "kernel-ridge", "regression", reduced.kernel_ridge, {"lambda": [1e-3, 1.0]}, {"centres": 6}, order_matters=True
    ),
    Subject("subset", "regression", reduced.subset, {"size": [0, 2, 4]}, quirks=QUIRKS - {"wide"}, rows=14, numbers=3),
    Subject("subset", "regression", reduced.subset, {"size": [1, 3]}, {"search": "forward"}, rows=10),
    Subject("pcr", "regression", reduced.pcr, {"components": [0, 1, 3, 8]}, rows=14, numbers=3),
    Subject("pls", "regression", reduced.pls, {"components": [0, 1, 3, 8]}, rows=14, numbers=3),
]
