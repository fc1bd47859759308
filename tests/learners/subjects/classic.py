from tests.learners.subjects.subject import ONE_INPUT, QUIRKS, Subject
from tests.reference import classification, regression, unsupervised

SUBJECTS = [
    Subject("linear", "regression", regression.polynomial, {}),
    Subject(
        "polynomial",
        "regression",
        regression.polynomial,
        {"degree": [0, 1, 2]},
        rows=34,
        # A rounded copy makes squares dependent to within 1e-8, and an unseen level's least norm magnifies that.
        never=frozenset({"dependent", "offset", "categories"}),
    ),
    Subject(
        "polynomial",
        "regression",
        regression.polynomial,
        {"degree": [1, 3, 4, 30]},
        quirks=ONE_INPUT | {"ties"},
        numbers=1,
    ),
    *(
        Subject("basis", "regression", regression.basis, {"terms": [1, 3]}, {"kind": kind}, QUIRKS - {"outlier"}, 1e-7)
        for kind in ("fourier", "rbf", "spline")
    ),
    Subject("ridge", "regression", regression.ridge, {"lambda": [0.0, 1e-3, 1.0, 100.0]}),
    Subject("ridge", "regression", regression.ridge, {"lambda": [0.1, 10.0]}),
    Subject(
        "ridge",
        "regression",
        regression.ridge,
        {"degree": [1, 2], "lambda": [0.1, 10.0]},
        quirks=QUIRKS - {"offset", "wide"},
    ),
    Subject(
        "ridge",
        "regression",
        regression.ridge,
        {"lambda": [0.01, 1.0]},
        {"kind": "spline", "terms": 3},
        QUIRKS - {"wide"},
    ),
    Subject(
        "ridge",
        "regression",
        regression.ridge,
        {"lambda": [0.0, 1.0]},
        {"degree": 2},
        QUIRKS - {"offset", "wide"},
        rows=34,
    ),
    Subject("linear-gd", "regression", regression.linear_gd, {"steps": [0, 1, 7, 60]}),
    Subject(
        "piecewise", "regression", regression.piecewise, {"segments": [1, 2]}, quirks=ONE_INPUT, numbers=1, rows=16
    ),
    Subject(
        "piecewise",
        "regression",
        regression.piecewise,
        {"segments": [1, 2, 3]},
        {"continuous": False},
        ONE_INPUT,
        numbers=1,
        rows=13,
    ),
    *(
        Subject("knn", task, classification.knn, {"k": [1, 2, 5, 17]}, {"ties": ties})
        for task in ("regression", "classification")
        for ties in ("share", "first")
    ),
    Subject("knn", "ordinal", classification.knn, {"k": [1, 4]}),
    *(
        Subject(
            "logistic",
            task,
            classification.logistic,
            {"lambda": [0.3, 10.0]},
            quirks=QUIRKS - {"wide"},
            tolerance=1e-6,
            rows=16,
        )
        for task in ("classification", "ordinal")
    ),
    Subject(
        "logistic",
        "classification",
        classification.logistic,
        {"degree": [2], "lambda": [1.0]},
        quirks=frozenset({"ties", "constant"}),
        tolerance=1e-6,
        rows=16,
    ),
    Subject("logistic-gd", "classification", classification.logistic_gd, {"steps": [0, 3, 20]}, tolerance=1e-6),
    Subject("naive-bayes", "classification", classification.naive_bayes, {"smoothing": [0.5, 2.0]}, tolerance=1e-6),
    Subject(
        "gaussian-bayes",
        "classification",
        classification.gaussian_bayes,
        {"shrinkage": [0.0, 0.4, 1.0]},
        quirks=QUIRKS - {"ties", "categories"},
        tolerance=1e-6,
        rows=30,
    ),
    Subject(
        "sklearn",
        "classification",
        classification.tree,
        {"max_depth": [1, 3]},
        {"estimator": "DecisionTreeClassifier"},
        frozenset({"constant", "categories"}),
    ),
    Subject(
        "kmeans",
        "clustering",
        unsupervised.kmeans,
        {"clusters": [1, 2]},
        {"starts": 60},
        frozenset({"offset", "constant", "outlier"}),
        1e-6,
        10,
    ),
    Subject("mle", "density", unsupervised.mle, {}, tolerance=1e-6),
    Subject("kde", "density", unsupervised.kde, {"bandwidth": [0.05, 1.0]}, quirks=QUIRKS - {"categories"}),
]
