from tests.learners.subjects.subject import QUIRKS, Subject
from tests.reference import reduced

# On a few distinct rows, features can tie in training and differ later. Their names then decide, and cases rename them.
UNTIED = QUIRKS - {"duplicates"}

SUBJECTS = [
    Subject("kernel-ridge", "regression", reduced.kernel_ridge, {"width": [0.3, 5.0], "lambda": [1e-3, 1.0]}),
    Subject(
        "kernel-ridge", "regression", reduced.kernel_ridge, {"lambda": [1e-3, 1.0]}, {"centres": 6}, order_matters=True
    ),
    Subject("subset", "regression", reduced.subset, {"size": [0, 2, 4]}, quirks=UNTIED - {"wide"}, rows=14, numbers=3),
    Subject("subset", "regression", reduced.subset, {"size": [1, 3]}, {"search": "forward"}, UNTIED, rows=14),
    Subject("pcr", "regression", reduced.pcr, {"components": [0, 1, 3, 8]}, rows=14, numbers=3),
    Subject("pls", "regression", reduced.pls, {"components": [0, 1, 3, 8]}, rows=14, numbers=3),
]
