"""`dataset.text`: TF-IDF as scikit-learn has it, scores that no row gives itself, and every job."""

import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import predlearn
from predlearn_cli.core.features import sparse_ridge, text
from predlearn_cli.core.features.text import TextScores, Vocabulary
from predlearn_cli.data.columns.words import split_words
from predlearn_cli.experiments.predictor import load_predictor
from tests.reference.text import text_scores, vectoriser

CUES = {"bad": ["stale", "Awful,", "don't"], "good": ["fresh", "lovely!", "again"], "odd": ["hmm", "well", "eh"]}
KEYS = {"target": "y", "text": ["said"]}


def reviews(rows=150, seed=0, classes=("bad", "good"), telling=True):
    stream = np.random.default_rng(seed)
    filler = [f"w{number}" for number in range(150)]
    y = stream.choice(classes, rows)
    said = [" ".join([*stream.choice(filler, 6), *stream.choice(CUES[label], 2 * telling)]) for label in y]
    return pd.DataFrame({"price": stream.normal(size=rows), "said": said, "y": y})


def amounts(rows=150, seed=0):
    frame = reviews(rows, seed)
    return frame.assign(y=(frame.y == "good") + frame.price + np.random.default_rng(seed + 1).normal(0, 0.2, rows))


def study_of(frame, **keys):
    return predlearn.fit(frame, learner="tree", grid={"leaves": 1}, intervals=False, **KEYS, **keys).experiment.study


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ("Don’t BUY:it's 'stale'...2 stars", ["don't", "buy", "it's", "stale", "2", "stars"]),
        ("Cafe\u0301 CAFÉ\tﬁne\nnaïve", ["café", "café", "fine", "naïve"]),
        ("बहुत अच्छा", ["बहुत", "अच्छा"]),
        ("很好吃👍ok", ["很", "好", "吃", "👍", "ok"]),
        (" ?! ' \ud800", []),
    ],
)
def test_words(written, words):
    assert split_words([written])[0].to_pylist() == words


@pytest.mark.parametrize("weighted", [False, True])
def test_the_step_equals_its_twin(weighted, monkeypatch):
    monkeypatch.setattr(sparse_ridge, "TOLERANCE", 1e-12)
    frame, new = amounts().assign(kind=list("pqr") * 50), amounts(20, 5).assign(kind="p")
    frame.loc[3, "said"], new.loc[0, "said"], new.loc[1, "said"] = None, None, "never seen"
    weights = np.linspace(1, 9, 150) if weighted else np.ones(150)
    keys = {"weights": "w"} if weighted else {"ignore": ["w"]}
    study = study_of(frame.assign(w=weights), test=new.assign(w=1.0), **keys)
    texts, new_texts = frame.said.fillna(""), new.said.fillna("")

    theirs, vocabulary = vectoriser().fit(texts), Vocabulary.learn(study.data, "said")
    assert vocabulary.words == tuple(theirs.get_feature_names_out())
    assert_allclose(vocabulary.tf_idf(study.test).toarray(), theirs.transform(new_texts).toarray())

    others = np.c_[0.25 * (frame.price - frame.price.mean()) / frame.price.std(ddof=0), pd.get_dummies(frame.kind)]
    own, of_new = text_scores(texts, others, frame.y.to_numpy(), weights, text._folds(study.data), new_texts)
    step, scored = TextScores.learn(study.data, ["said"])
    assert [feature.name for feature in scored.features] == ["price", "kind", "said: score"]
    assert_allclose(scored.x[:, -1], own, atol=1e-8)
    assert_allclose(step.apply(study.test).x[:, -1], of_new, atol=1e-8)


@pytest.mark.parametrize("keys", [{}, {"group": "shop"}, {"preprocess": {"screen": 1, "outliers": "iqr"}}])
def test_a_fold_equals_a_refit_on_its_rows_alone(keys):
    frame = amounts().assign(shop=np.arange(150) * 7 % 30, part=lambda rows: rows.shop % 3)
    keys = KEYS | keys | {"learner": "ridge", "grid": {"lambda": 1}, "features": ["price"]}
    held_out = predlearn.cv(frame, cv={"column": "part"}, **keys).predictions()
    refit = predlearn.fit(frame[frame.part != 1], **keys).model.predict(frame[frame.part == 1])
    assert_allclose(held_out.predicted[refit.index], refit.predicted, rtol=1e-10)


def test_words_that_say_nothing_are_not_trusted():
    """Scores from a fit on all rows would part the training classes, and make the model sure of itself."""
    model = predlearn.fit(reviews(telling=False), learner="logistic", grid={"lambda": 0.01}, **KEYS).model
    assert model.predict(reviews(seed=1, telling=False))["p(good)"].std() < 0.15


def test_groups_and_times_stay_together_in_the_step_s_own_folds():
    frame = reviews().assign(shop=np.arange(150) % 15, day=np.arange(150)[::-1])
    assert pd.Series(text._folds(study_of(frame, group="shop").data)).groupby(frame.shop).nunique().max() == 1
    assert text._folds(study_of(frame, time="day").data).tolist() == np.repeat([4, 3, 2, 1, 0], 30).tolist()


@pytest.mark.parametrize("learner", ["logistic", "lasso", "knn", "naive-bayes", "tree", "forest", "boosting"])
def test_every_classifier_reads_text(learner):
    new = reviews(60, 1, tuple(CUES))
    result = predlearn.fit(reviews(classes=tuple(CUES)), learner=learner, test=new, cv={"folds": 2}, **KEYS)
    assert result.test_error < 0.1 and result.predictor.model.selected in (None, ["said"], ["price", "said"])
    leading = {each.toward: set(list(each.weights)[:3]) for each in result.words}
    assert leading == {label: set(split_words(cues)[0].to_pylist()) for label, cues in CUES.items()}


def test_a_rate_and_a_time_to_an_event():
    frame, stream = reviews(400), np.random.default_rng(1)
    rate = np.where(frame.y == "bad", 3, 0.5)
    years = stream.uniform(0.2, 2, 400)
    counts = frame.assign(years=years, y=stream.poisson(rate * years))
    model = predlearn.fit(counts, learner="ridge", exposure="years", **KEYS).model
    assert model.predict(counts.assign(years=1)).predicted.groupby(frame.y).mean().tolist() == approx([3, 0.5], abs=0.3)
    ends = stream.exponential(1 / rate)
    followed = frame.assign(y=np.minimum(ends, years), died=ends < years)
    for learner in ("cox", "logistic"):
        higher, _ = predlearn.fit(followed, learner=learner, event="died", horizon=1, **KEYS).words
        assert higher.toward == "higher risk" and set(list(higher.weights)[:3]) == {"stale", "awful", "don't"}


def test_clusters_of_text():
    frame = pd.DataFrame({"said": [f"{' '.join(CUES[label])} {row}" for row, label in enumerate(["bad", "good"] * 20)]})
    model = predlearn.fit(
        frame, text="said", learner="kmeans", grid={"clusters": 2}, preprocess={"scale": "none"}
    ).model
    assert model.predict(frame).cluster.tolist() in ([1, 2] * 20, [2, 1] * 20)


def test_a_pipeline_beside_it_gets_the_text_itself():
    pipeline = make_pipeline(make_column_transformer((vectoriser(), "said")), LogisticRegression())
    result = predlearn.fit(reviews(), candidates=[pipeline, "logistic"], combine="blend", test=reviews(40, 1), **KEYS)
    assert result.test_error == 0


def test_init_judges_a_text_by_the_rows_that_have_a_target(cli):
    frame = amounts(400)
    frame.loc[:19, "said"] = [f"only{row} here{row} once{row}" for row in range(20)]
    frame.assign(y=frame.y[:20]).to_csv("rows.csv", index=False)
    assert "text: [" not in cli.ok("init", "rows.csv", "--target", "y")


def test_from_init_to_predictions(cli):
    frame = reviews().assign(code=[f"a{row}-b{row % 7}-c{row % 3}" for row in range(150)])
    frame.to_csv("rows.csv", index=False)
    cli.ok("init", "rows.csv", "--target", "y", "--out", "c.yaml")
    assert "  text: [said]" in Path("c.yaml").read_text()
    assert "1 numeric and 1 text features" in cli.ok("describe", "c.yaml")
    assert cli.record("describe", "c.yaml")["columns"]["said"]["words"] == len(vectoriser().fit(frame.said).idf_)

    quick = ["c.yaml", "--set", "candidates=[logistic, tree]", "--set", "cv.folds=2", "--set", "outer.folds=2"]
    record = cli.record("nested-cv", *quick, "--importance")
    assert record["dataset"]["features"] == ["price", "said"] and record["dataset"]["text"] == ["said"]
    assert [each["feature"] for each in record["candidates"][0]["importance"]] == ["said", "price"]
    cli.ok("fit", *quick, "--save", "m.npz", "--out", "fit.json")
    cli.ok("fit", *quick, "--out", "fit.html")
    page = Path("fit.html").read_text("utf-8")
    assert all(
        part in page for part in ("the words that matter most", "words with the largest weights", "TF-IDF of recurring")
    )
    cli.ok("verify", "fit.json")
    cli.ok("plot", *quick, "--kind", "words", "--out", "words.svg")

    cli.write("said,price\nFRESH and lovely,0\nawful. Stale,0\n,0\n12,0\n", "new.csv")
    assert cli.record("predict", "m.npz", "new.csv")["predictions"][:2] == ["good", "bad"]
    assert "'said'" in cli.refused("predict", "m.npz", cli.write("price\n1\n2\n", "bare.csv"))
    assert cli.record("evaluate", "m.npz", "rows.csv")["metrics"]["auc"] == 1
    assert load_predictor(Path("m.npz")).schema.text == ("said",)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"text": ["name"]}, "No word recurs in 'name'"),
        ({"text": ["blank"]}, "No word recurs in 'blank'"),
        ({"text": ["y"]}, "'y' is the target"),
        ({"text": ["siad"]}, "Did you mean 'said'"),
        ({"text": ["said"], "calendar": ["said"]}, "in `calendar` too"),
    ],
)
def test_mistakes(keys, message):
    frame = reviews().assign(name=[f"a{row} b{row}" for row in range(150)], blank=None)
    with pytest.raises(predlearn.Error, match=message):
        predlearn.cv(frame, target="y", learner="logistic", **keys)


def test_a_fold_in_which_no_word_recurs():
    frame = amounts(12).assign(said=["same", "same", *(f"own{row}" for row in range(10))])
    assert np.isfinite(predlearn.cv(frame, learner="ridge", cv={"folds": "loo"}, **KEYS).cv_error)


def test_memory_follows_the_text_s_length():
    said = [f"a{row // 2} b{(row + 1) // 2}" for row in range(4000)]
    data = study_of(amounts(4000).assign(said=said)).data.take(np.arange(3999))
    tracemalloc.start()
    try:
        step, _ = TextScores.learn(data, ["said"])
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < len(data) * len(step.vocabularies[0].words) * 8 / 20


def test_a_text_that_starts_with_a_hashtag_is_no_comment(cli):
    frame = reviews(40)[["said", "y"]]
    frame.loc[[5, 9], "said"] = "#fresh " + frame.said
    frame.to_csv("rows.csv", index=False)
    assert cli.record("describe", "rows.csv")["dataset"]["rows"] == 40


def test_a_text_of_several_lines_with_commas_is_one_cell(cli):
    frame = reviews(40)
    frame.loc[5, "said"] = 'Thanks!\n"Fresh, lovely, cheap", she said'
    frame.to_csv("rows.csv", index=False)
    assert cli.record("describe", "rows.csv")["dataset"]["rows"] == 40


def test_text_has_no_density():
    with pytest.raises(predlearn.Error, match="'said' is listed"):
        predlearn.cv(reviews(), text="said", learner="kde")
