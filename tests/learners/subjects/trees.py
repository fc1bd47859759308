from tests.learners.subjects.subject import Subject
from tests.reference import trees

SUBJECTS = [
    Subject(learner, task, twin, grid, rows=26, order_matters=True)
    for learner, twin, grid in [
        ("boosting", trees.boosting, {"rounds": [1, 4]}),
        ("forest", trees.forest, {"trees": [1, 3]}),
    ]
    for task in ("regression", "classification")
]
