import html
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import predlearn
from predlearn_cli.report import characteristics
from predlearn_cli.report.document import PERFORMANCE, Picture
from predlearn_cli.report.figures.page import drawings
from predlearn_cli.report.formats import render
from predlearn_cli.report.methods import methods


@pytest.fixture(scope="module")
def frame():
    stream = np.random.default_rng(0)
    frame = pd.DataFrame({"dose": np.exp(stream.normal(size=62)), "site": ["a", "b"] * 31, "day": range(62)})
    frame["y"] = ["ill", "well", "well"] * 20 + [None] * 2
    frame.loc[:2, "dose"] = np.nan
    return frame.assign(ward=frame.day // 4)


@pytest.fixture(scope="module")
def compared(frame):
    candidates = [{"learner": "logistic", "grid": {"lambda": [1, 10]}, "preprocess": {"screen": 1}}, "tree"]
    keys = {"features": ["dose", "site"], "log_columns": ["dose"], "group": "ward", "threshold": {"sensitivity": 0.8}}
    return predlearn.nested_cv(frame, target="y", candidates=candidates, combine="blend", importance=True, **keys)


def test_the_page_is_self_contained_and_leads_with_the_verdict(cli, odd_names):
    page = cli.ok("nested-cv", odd_names, "--format", "html")
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(page)
    assert not {"script", "link", "iframe"} & {tag for tag, _ in tags}
    assert "<b>x" not in page
    assert {attributes["src"][:10] for _, attributes in tags if "src" in attributes} == {"data:image"}
    assert page.index("On new rows") < page.index("<table") < page.index("<img") < page.index("stratified by class")


def test_the_page_follows_a_paper(compared):
    page = render(compared, "html", Path(), lambda: [Picture("A figure.", b'<svg id="a" width="300pt">', PERFORMANCE)])
    marks = ['class="verdict"', "Data</h2>", "Comparison</h2>", "positive predictive value", "<img", "By outer fold"]
    marks += ["Methods</h2>"]
    assert re.findall("|".join(map(re.escape, marks)), page) == marks
    assert html.escape(methods(compared)["Models"]) in page
    shown = compared._repr_html_()
    assert shown.index("Comparison") < shown.index("positive predictive value") < shown.index("By outer fold")


def test_the_figures_suit_the_task(compared):
    def subjects(result):
        return [caption.split()[0] for caption, _ in drawings(result)]

    assert subjects(compared) == ["ROC", "Calibration", "Decision", "Permutation", "Each"]
    assert subjects(predlearn.nested_cv("x2-knn")) == ["Predicted", "Each"]


def test_characteristics_are_those_of_the_rows_analysed(frame, compared):
    table, _ = characteristics.document(compared)
    rows = {name.strip(): cells for name, *cells in table.rows}
    low, median, high = frame.dose[frame.y == "well"].quantile([0.25, 0.5, 0.75])
    assert table.header == ["", "all rows", "y = ill", "y = well"]
    assert rows["rows"] == ["60", "20 (33.3%)", "40 (66.7%)"]
    assert rows["dose"][2] == f"{median:.4g} ({low:.4g} to {high:.4g})"
    assert rows["missing"] == ["3 (5.0%)", "1 (5.0%)", "2 (5.0%)"]
    assert rows["b"] == ["30 (50.0%)", "10 (50.0%)", "20 (50.0%)"]


def test_a_wide_tables_characteristics_keep_the_selected_features():
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 80))).add_prefix("x")
    result = predlearn.fit(wide.assign(y=5 * wide.x77), target="y", learner="lasso", grid={"lambda": 1})
    table, note = characteristics.document(result)
    assert [row[0] for row in table.rows] == ["rows", "y", *(f"x{j}" for j in range(29)), "x77"]
    assert "leaves out 50 features" in note.text


def test_the_methods_say_what_was_done(compared):
    text = " ".join(methods(compared).values())
    said = [
        "ill in 20 rows (33.3%) and well in 40 rows (66.7%); ill is the positive class",
        "excluded 2 rows of 62, for having no target",
        "lacked 3 of their 120 values",
        "logarithms were taken of dose",
        "the values 1 and 10 of lambda",
        "its default grid of leaves",
        "For logistic, features were screened to the 1 most associated",
        "missing numbers took the median",
        "For tree, missing values were passed to the learner",
        "blended",
        "never separating rows of one ward",
        "a sensitivity of 80%",
        "not adjusted for multiple comparisons",
        "AUC is the mean over the outer folds",
        "slope held at 1",
        "shuffled",
    ]
    assert [each for each in said if each not in text] == []


def test_the_methods_of_a_fit_and_of_time_folds(frame):
    keys = {"target": "ward", "task": "regression", "features": ["dose"], "learner": "linear"}
    plain = methods(predlearn.fit(frame, **keys, independent=True))
    assert "Selection" not in plain
    assert "standard errors" in plain["Evaluation"]
    forward = methods(predlearn.cv(frame, **keys, time="day", cv={"start": 0.5, "gap": 2}))["Selection"]
    assert all(each in forward for each in ("earlier day", "earliest 50%", "2 timestamps"))


@pytest.mark.parametrize(
    ("learner", "captions"),
    [("logistic", ["ROC curve on the test rows", "Decision curve"]), ("linear", ["actual, for the test rows"])],
)
def test_a_fit_with_a_test_file_draws_the_test_rows(cli, learner, captions):
    for file, (a, b, c, noise) in zip(
        ["train.csv", "test.csv"], np.random.default_rng(0).normal(size=(2, 4, 60)), strict=True
    ):
        cli.table(file, a=a, b=b, c=c, y=a + noise > 0 if learner == "logistic" else a + noise)
    page = cli.ok(
        "fit",
        {"dataset": {"path": "train.csv", "test": "test.csv", "target": "y"}, "learner": learner},
        "--format",
        "html",
    )
    assert all(caption in page for caption in captions) and "refitted without them" not in page


def test_a_logged_features_odds_ratio_is_marked(cli):
    config = {"dataset": {"name": "haberman", "log_columns": ["age"]}, "learner": "logistic", "grid": {"lambda": 0}}
    assert cli.ok("fit", config).count("\nln age ") == 2


def cells_of(result):
    table, _ = characteristics.document(result)
    return table.header[1:], [(name.strip(), *cells) for name, *cells in table.rows]


def test_two_valued_numbers_are_counted_and_the_test_cohort_stands_beside():
    train = pd.DataFrame({"smokes": [1, 1, 0, 0, 0] * 4, "site": ["a", "b"] * 10, "y": [1, 0, 0, 0] * 5})
    test = pd.DataFrame({"smokes": [1, 0, 0, None], "site": list("aabc"), "y": [1, 1, 1, 0]})
    header, rows = cells_of(predlearn.fit(train, target="y", test=test, learner="naive-bayes", independent=True))
    assert header == ["training rows", "y = 0", "y = 1", "test file"]
    assert rows[0] == ("rows", "20", "15 (75.0%)", "5 (25.0%)", "4")
    assert rows[3] == ("1", "5 (25.0%)", "0 (0.0%)", "5 (100.0%)", "3 (75.0%)")
    assert rows[4][0] == "smokes"
    assert rows[6] == ("1", "8 (40.0%)", "6 (40.0%)", "2 (40.0%)", "1 (25.0%)")
    assert [(row[0], row[-1]) for row in (rows[7], rows[-1])] == [
        ("missing", "1 (25.0%)"),
        ("other levels", "1 (25.0%)"),
    ]


def test_a_survival_studys_participants_are_split_at_the_horizon():
    frame = pd.DataFrame({"x": np.sin(range(20)), "days": range(1, 21), "died": [1, 0] * 10})
    keys = {"target": "days", "event": "died", "horizon": 7, "learner": "cox", "grid": {"lambda": 1}}
    header, rows = cells_of(predlearn.fit(frame, **keys, independent=True))
    assert header == ["all rows", "event by 7", "event-free then", "censored earlier"]
    assert rows[0] == ("rows", "20", "4 (20.0%)", "13 (65.0%)", "3 (15.0%)")
    assert rows[1][:2] == ("follow-up (days)", "10.5 (5.75 to 15.25)")
    assert rows[4][:2] == ("the event", "10 (50.0%)")


def test_a_rates_participants_have_their_totals():
    frame = pd.DataFrame({"x": np.sin(range(20)), "claims": [0, 0, 0, 1, 2] * 4, "years": [0.5, 2] * 10})
    _, rows = cells_of(predlearn.fit(frame, target="claims", exposure="years", learner="linear", task="regression"))
    assert rows[1:5] == [
        ("claims", "0 (0 to 1)"),
        ("total", "12"),
        ("exposure (years)", "1.25 (0.5 to 2)"),
        ("total", "25"),
    ]


def test_a_blends_gain_is_in_the_measure_of_its_table():
    result = predlearn.nested_cv("sin2-knn", candidates=["linear", "knn"], combine="blend")
    gain = 1 - result.delivered.metrics.rmse / result.candidates[0].metrics.rmse
    assert f"The blend's RMSE is {gain:.0%} below that of linear" in str(result)


@pytest.mark.parametrize("final", [False, True])
def test_the_answer_says_whether_a_blend_is_the_final_one(final):
    result = predlearn.nested_cv("sin2-knn", candidates=["linear", "knn"], combine="blend", final=final)
    assert ("Over the folds, the model is a blend" in " ".join(str(result).split())) != final


@pytest.mark.parametrize(("learner", "is_named"), [("logistic", True), ("lasso", False)])
def test_coefficients_name_the_level_that_others_are_compared_with(frame, learner, is_named):
    fitted = predlearn.fit(frame, target="y", features=["day", "site"], learner=learner, grid={"lambda": 0.001})
    assert ("Each level is compared with its category's first: site=a." in str(fitted)) == is_named


@pytest.mark.parametrize(
    ("target", "learner", "intervals"), [("y", "logistic", "are Wald intervals."), ("day", "ridge", "use Student's t.")]
)
def test_the_methods_name_only_the_intervals_that_were_made(frame, target, learner, intervals):
    fitted = predlearn.fit(frame, target=target, features=["site"], learner=learner, grid={"lambda": 0})
    assert f"Their 95% intervals {intervals}" in " ".join(methods(fitted).values())


@pytest.mark.parametrize("calendar", [[], ["date"]])
def test_the_methods_call_a_date_a_number_only_outside_the_calendar(frame, calendar):
    dated = frame.assign(date=pd.date_range("2020-01-01", periods=len(frame)))
    fitted = predlearn.fit(dated, target="dose", features=["date"], calendar=calendar, learner="linear")
    assert ("taken as numbers of days" in methods(fitted)["Data"]) == (not calendar)


@pytest.mark.parametrize(
    "keys",
    [
        {"target": "days", "event": "died", "horizon": 90, "learner": "cox", "grid": {"lambda": 1}},
        {"target": "died", "exposure": "days", "learner": "linear"},
    ],
)
def test_captions_tell_the_outer_folds_from_a_test_file(keys):
    stream = np.random.default_rng(0)
    rows = pd.DataFrame({"x": stream.normal(size=80), "days": stream.integers(1, 200, 80), "died": [0, 1] * 40})
    for result, is_outer in [
        (predlearn.nested_cv(rows, **keys), True),
        (predlearn.fit(rows, test=rows, **keys), False),
    ]:
        caption, _ = next(drawings(result))
        assert "test rows, in" in caption
        assert ("outer folds'" in caption) == is_outer
