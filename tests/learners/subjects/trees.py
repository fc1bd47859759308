from tests.learners.subjects.subject import QUIRKS, Subject
from tests.reference import trees

NARROW = QUIRKS - {"wide"}  # the twins are slow, and width is nothing special to a tree

SUBJECTS = [
    subject
    for task in ("regression", "classification")
    for subject in (
        Subject("tree", task, trees.tree, {"leaves": [2, 4]}, {"min_leaf": 2}, NARROW, rows=14),
        Subject("forest", task, trees.forest, {"trees": [1, 3]}, quirks=NARROW, rows=12, order_matters=True),
        Subject("boosting", task, trees.boosting, {"rounds": [1, 3]}, quirks=NARROW, rows=12, order_matters=True),
    )
]
