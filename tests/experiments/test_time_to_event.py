"""A time to an event, through the commands."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from pytest import approx
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import SurvfuncRight

import predlearn
from predlearn_cli.experiments.scenes.evidence import forecasts
from predlearn_cli.experiments.scenes.risk_groups import risk_groups
from tests.reference.survival import concordance


def cohort(rows=150, seed=0):
    stream = np.random.default_rng(seed)
    age, arm = stream.normal(60, 10, rows).round(1), stream.choice(["drug", "placebo"], rows)
    deaths = stream.exponential(30 * np.exp(-0.07 * (age - 60) + 0.5 * (arm == "drug")))
    exits = stream.uniform(0, 80, rows)
    return pd.DataFrame(
        {"age": age, "arm": arm, "months": np.ceil(np.minimum(deaths, exits)), "died": (deaths < exits) * 1}
    )


def study(frame, learner="cox", penalty=1, name="data.csv", **dataset):
    frame.to_csv(name, index=False)
    keys = {"path": name, "target": "months", "event": "died", "horizon": 24} | dataset
    return {"dataset": keys, "learner": learner, "grid": {"lambda": penalty}}


def started(cli, frame, target):
    frame.to_csv("data.csv", index=False)
    return yaml.safe_load(cli.ok("init", "data.csv", "--target", target))


def test_cox_equals_statsmodels(cli):
    frame = cohort()
    model = cli.record("fit", study(frame, penalty=0))["model"]
    theirs = PHReg(frame.months, np.c_[frame.age, frame.arm == "placebo"], frame.died, ties="efron").fit()
    assert list(model["coefficients"].values()) == approx(theirs.params)
    assert list(model["standard_errors"].values()) == approx(theirs.bse)
    assert model["hazard_ratios"]["age"]["interval"] == approx(np.exp(theirs.conf_int()[0]))


def test_weighted_standard_errors_come_from_each_rows_influence(cli):
    frame = cohort(30).drop(columns="arm").assign(w=np.random.default_rng(1).lognormal(size=30))

    def model(weights):
        keys = {"target": "months", "event": "died", "horizon": 24, "weights": "w", "independent": True}
        return predlearn.fit(frame.assign(w=weights), learner="cox", grid={"lambda": 0}, **keys).parameters

    fitted = model(frame.w)
    nudged = [model(frame.w * (1 + 1e-3 * row))["coefficients"]["age"] for row in np.eye(30)]
    influences = (np.array(nudged) - fitted["coefficients"]["age"]) / 1e-3
    assert fitted["standard_errors"]["age"] == approx(np.linalg.norm(influences), rel=0.02)


@pytest.mark.parametrize("learner", ["cox", "logistic"])
def test_a_saved_model_gives_risks_and_is_scored_as_a_test_file_is(cli, learner):
    new = cohort(seed=1)
    new.to_csv("test.csv", index=False)
    fitted = cli.record("fit", study(cohort(), learner, test="test.csv"), "--save", "model.npz")
    new[["age", "arm"]].to_csv("new.csv", index=False)
    risks = np.array(cli.record("predict", "model.npz", "new.csv")["predictions"])
    expected = concordance(new.months.to_numpy(), new.died.to_numpy() == 1, risks, np.ones(len(new)))
    assert fitted["metrics"]["c_index"] == approx(expected)
    scored = cli.record("evaluate", "model.npz", "test.csv", "--by", "arm")
    assert (scored["test_error"], scored["metrics"]) == (fitted["test_error"], fitted["metrics"])


def test_shared_folds_learn_their_weights_inside_each_outer_training_set(cli):
    frame = cohort().assign(part=np.arange(150) % 3)
    config = study(frame, "logistic", [1, 30]) | {"outer": {"column": "part"}, "cv": {"folds": "outer"}}
    fold = cli.record("nested-cv", config)["candidates"][0]["folds"][0]
    alone = study(frame[frame.part != 0], "logistic", [1, 30]) | {"cv": {"column": "part"}}
    errors = [point["cv_error"] for point in cli.record("cv", alone)["candidates"][0]["curve"]]
    assert fold["inner_error"] == approx(min(errors))


@pytest.mark.parametrize("folds", [{}, {"group": "order"}, {"time": "order"}])
def test_a_blend_with_a_threshold_is_assessed_and_verified(cli, folds):
    dataset = study(cohort().assign(order=np.arange(150) // 2), **folds)["dataset"]
    candidates = [{"learner": name, "grid": {"lambda": 1}} for name in ("cox", "logistic")]
    config = {"dataset": dataset, "candidates": candidates, "combine": "blend", "threshold": {"sensitivity": 0.8}}
    record = cli.record("nested-cv", config)
    low, high = record["overall"]["metrics"]["c_index_interval"]
    assert 0.4 < low < record["overall"]["metrics"]["c_index"] < high < 0.9
    cli.write(json.dumps(record), "run.json")
    assert cli.record("verify", "run.json")["reproduced"]


def test_the_page_and_its_curves(cli):
    config = study(cohort())
    cli.ok("nested-cv", config, "--out", "page.html")
    page = Path("page.html").read_text("utf-8")
    assert "Kaplan–Meier curves" in page and "Concordance is Harrell" in page
    result = predlearn.nested_cv("config.yaml")
    *_, high = risk_groups(forecasts(result)[0])
    top_third = result.predictions().nlargest(50, "p(event)")
    theirs = SurvfuncRight(top_third.time, top_third.event)
    assert high.curve.at(theirs.surv_times) == approx(theirs.surv_prob)
    assert high.at_risk(theirs.surv_times).tolist() == theirs.n_risk.tolist()
    assert high.predicted == approx(top_third["p(event)"].mean())


@pytest.mark.parametrize(
    ("column", "cell", "keys", "named"),
    [
        ("months", -1, {}, ["'months'", "negative", "line 7"]),
        ("died", 2, {}, ["'died'", "3 values", "line 7"]),
        ("died", 1, {"horizon": 900}, ["beyond the follow-up", "'months'"]),
        ("died", 1, {"horizon": 0.5}, ["no events", "'died'"]),
        ("died", 1, {"positive": "dead"}, ["no events", "'died'"]),
        ("died", 1, {"event": None, "horizon": None}, ["cox needs", "dataset.event"]),
        ("died", 1, {"log_columns": ["months"]}, ["'months' is logged"]),
    ],
)
def test_bad_input_is_named(cli, column, cell, keys, named):
    frame = cohort()
    frame.loc[5, column] = cell
    message = " ".join(cli.refused("cv", study(frame, **keys)).split())
    assert [words for words in named if words not in message] == []


def test_only_plain_codings_of_the_event_go_without_saying(cli):
    frame = cohort()
    expected = cli.record("fit", study(frame))["model"]
    assert cli.record("fit", study(frame.assign(died=frame.died == 1)))["model"] == expected
    assert cli.record("fit", study(frame.assign(died=frame.died + 1), positive=2))["model"] == expected
    assert "dataset.positive" in cli.refused("fit", study(frame.assign(died=frame.died + 1)))
    assert "dataset.positive" in cli.refused("fit", study(frame.rename(columns={"died": "censored"}), event="censored"))
    assert "no events" in cli.refused("fit", study(frame.assign(died=0)))


def test_an_outcome_beside_its_time_stops_the_run(cli):
    config = study(cohort(), "logistic", target="died", event=None, horizon=None)
    assert "`event: died`" in " ".join(cli.refused("cv", config).split())
    for settled in ({"ignore": ["months"]}, {"features": ["age", "months"]}):
        assert cli.ok("cv", config | {"dataset": config["dataset"] | settled})


@pytest.mark.parametrize(
    ("outcome", "time", "labels"),
    [("status", "Time", ["good", "bad"]), ("marital_status", "years", [0, 1]), ("status", "overtime", [0, 1])],
)
def test_an_ordinary_table_is_not_stopped(cli, outcome, time, labels):
    frame = cohort().assign(died=labels * 75).rename(columns={"died": outcome, "months": time})
    assert cli.ok("cv", study(frame, "logistic", target=outcome, event=None, horizon=None))


def closed_after_a_year(rows=300):
    """Everyone is followed for 52 weeks. No name says so."""
    stream = np.random.default_rng(0)
    week = np.minimum(np.ceil(stream.exponential(120, rows)), 52)
    return pd.DataFrame({"age": stream.integers(18, 45, rows), "week": week, "arrest": (week < 52) * 1})


@pytest.mark.parametrize("target", ["arrest", "week"])
def test_times_that_pile_up_at_a_study_s_end_are_a_follow_up_whatever_the_outcome_is_called(cli, target):
    frame = closed_after_a_year()
    dataset = started(cli, frame, target)["dataset"]
    assert (dataset["target"], dataset["event"], dataset.get("positive")) == ("week", "arrest", None)
    config = study(frame, "logistic", target="arrest", event=None, horizon=None)
    assert "`event: arrest`" in " ".join(cli.refused("cv", config).split())


def test_the_label_at_the_study_s_end_is_not_the_event(cli):
    frame = closed_after_a_year()
    frame["completed"] = 1 - frame.pop("arrest")
    assert str(started(cli, frame, "completed")["dataset"]["positive"]) == "0"


@pytest.mark.parametrize("name, change", [("score", 0), ("year", 1970)])
def test_a_ceiling_or_a_calendar_year_is_no_follow_up(cli, name, change):
    frame = closed_after_a_year()
    frame[name] = frame.pop("week") + change
    assert "event" not in started(cli, frame, "arrest")["dataset"]


@pytest.mark.parametrize(("time", "outcome"), [("survtime", "survived"), ("spell", "censor1"), ("durat", "cens")])
def test_other_fields_names_for_a_follow_up(cli, time, outcome):
    dataset = started(cli, cohort().rename(columns={"months": time, "died": outcome}), outcome)["dataset"]
    assert (dataset["target"], dataset["event"]) == (time, outcome)


def test_a_time_of_day_that_is_taken_as_labels_need_not_be_a_number(cli):
    frame = cohort().assign(time=[f"{8 + row % 9}:{row % 3}0" for row in range(150)]).drop(columns="months")
    frame.loc[3, "time"] = "9.12"
    assert cli.ok("cv", study(frame, "logistic", target="died", event=None, horizon=None, categorical=["time"]))


@pytest.mark.parametrize("target", ["OS_STATUS", "OS_MONTHS"])
def test_init_pairs_the_columns_and_ignores_the_other_outcome(cli, target):
    frame, other = cohort(), cohort(seed=1)
    frame = frame.assign(DFS_MONTHS=other.months, DFS_STATUS=other.died).rename(columns={"months": "OS_MONTHS"})
    frame["OS_STATUS"] = np.where(frame.pop("died"), "1:DECEASED", "0:LIVING")
    dataset = started(cli, frame, target)["dataset"]
    assert (dataset["target"], dataset["event"], dataset["positive"]) == ("OS_MONTHS", "OS_STATUS", "1:DECEASED")
    assert dataset["ignore"] == ["DFS_MONTHS", "DFS_STATUS"] and (dataset["horizon"] <= frame.OS_MONTHS).mean() > 0.3
    assert "later-outcome" in cli.warnings("fit", {"dataset": dataset | {"ignore": []}, "learner": "cox"})


def test_a_horizon_that_few_reach_is_warned_of(cli):
    frame = cohort(600)
    assert "thin-follow-up" in cli.warnings("fit", study(frame, horizon=frame.months.max() - 2))
    assert not cli.warnings("fit", study(frame))


def test_describe_counts_the_events(cli):
    frame = cohort()
    found = cli.record("describe", study(frame))["dataset"]["follow_up"]
    assert (found["events"], found["events_by_horizon"]) == (frame.died.sum(), frame.died[frame.months <= 24].sum())


def staggered(rows=400):
    """Enrolled over five years, and followed until one closing date."""
    stream = np.random.default_rng(0)
    entry, deaths = np.sort(stream.uniform(0, 60, rows)), stream.exponential(150, rows)
    enrolled = (pd.Timestamp("2010-01-01") + pd.to_timedelta((30 * entry).round(), "D")).strftime("%Y-%m-%d")
    months = np.minimum(deaths, 66 - entry).round(1)
    return pd.DataFrame({"age": cohort(rows).age, "enrolled": enrolled, "months": months, "died": deaths < 66 - entry})


def test_shorter_follow_up_of_later_entrants_is_no_series(cli):
    assert "time" not in started(cli, staggered(), "died")["dataset"]


def test_folds_in_time_weight_the_rows_that_they_score(cli):
    config = study(staggered(), time="enrolled") | {"outer": {"start": 0.5}}
    baseline = cli.record("nested-cv", config, "--predictions", "rows.csv")["baseline"]
    scored = pd.read_csv("rows.csv")
    curve = SurvfuncRight(scored.time, scored.event)
    survival = curve.surv_prob[curve.surv_times <= 24][-1]
    assert baseline == approx(survival * (1 - survival))
    assert "later rows" in " ".join(cli.refused("nested-cv", config, "--set", "dataset.horizon=50").split())
