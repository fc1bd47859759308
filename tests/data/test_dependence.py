"""Units and series are found from the data, and tables that only look like them are left alone."""

import numpy as np
import pandas as pd
import pytest

from predlearn_cli.core.resampling.splits import Splitter
from predlearn_cli.diagnostics.leaks import leaks
from tests.data.studies import feature_names, shuffled, study_of


def animals(units=24, visits=8, effect=2.0, seed=0):
    """Each has a level of its own, on top of a growth curve."""
    stream, who = np.random.default_rng(seed), np.arange(units).repeat(visits)
    frame = pd.DataFrame({"hen": who + 1, "day": np.tile(3 * np.arange(visits), units)})
    frame["feed"] = stream.normal(size=len(who))
    return frame.assign(
        y=frame.day + frame.feed + effect * stream.normal(size=units)[who] + stream.normal(size=len(who))
    )


def walks(rows=300, seed=0):
    """Unrelated random walks."""
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, 3)).cumsum(axis=0), columns=["a", "b", "y"])


def dated(frame):
    return frame.assign(recorded=pd.date_range("2020-01-01", periods=len(frame)).strftime("%Y-%m-%d"))


def by_category(labels, rows_each, name="kind"):
    stream, level = np.random.default_rng(0), np.arange(len(labels)).repeat(rows_each)
    a = stream.normal(size=len(level))
    y = 3 * stream.normal(size=len(labels))[level] + a + stream.normal(size=len(level))
    return pd.DataFrame({name: np.array(labels)[level], "a": a, "y": y})


def codes(study):
    return [notice.code for notice in leaks(study)]


@pytest.mark.parametrize("arrange", [lambda f: f, shuffled, lambda f: f.sort_values("day", ignore_index=True)])
@pytest.mark.parametrize("spell", [int, "H{}".format])
def test_a_panel_is_the_same_in_any_order(arrange, spell):
    frame = arrange(animals().assign(hen=lambda f: f.hen.map(spell)))
    found, declared = study_of(frame), study_of(frame, group="hen")
    assert found.grouped_by == "hen" and (found.data.group == declared.data.group).all()
    assert feature_names(found) == ["day", "feed"] and "`dataset.time: day`" in found.notes[-1]


@pytest.mark.parametrize("name", ["subject", "hen"])
def test_a_unit_s_number_may_have_a_letter_after_it(name):
    frame = animals(60, 4).assign(hen=lambda f: f.hen.astype(object).replace({7: "7a", 8: "7b"}))
    study = study_of(frame.rename(columns={"hen": name}))
    assert study.grouped_by == name and study.data.unit_count == 60


def test_units_in_runs_need_no_time_and_may_have_classes():
    frame = animals(40, effect=3).assign(y=lambda f: np.where(f.y > f.day, "yes", "no")).drop(columns="day")
    assert study_of(frame).grouped_by == "hen"


def test_strewn_units_are_known_by_their_features():
    frame = animals(40).assign(y=lambda f: f.y - f.day).drop(columns="day")
    frame["girth"] = np.random.default_rng(1).normal(size=41)[frame.hen] + 0.1 * frame.feed
    assert study_of(shuffled(frame)).grouped_by == "hen"


def test_the_widest_unit_is_taken_and_its_parts_are_left_out():
    frame = animals(60, 4).assign(barn=lambda f: (f.hen - 1) // 5, hen=lambda f: f.hen.map("H{}".format))
    study = study_of(frame.assign(y=frame.y + 4 * np.random.default_rng(1).normal(size=12)[frame.barn]))
    assert (study.grouped_by, study.left_out) == ("barn", {"hen": "unit id"})


def test_units_are_found_in_a_sample_of_a_large_table():
    assert study_of(shuffled(animals(20_000, 3))).grouped_by == "hen"
    assert study_of(shuffled(animals(20_000, 3, effect=0))).dependence is None


@pytest.mark.parametrize("arrange", [lambda f: f, shuffled, lambda f: f[::-1].reset_index(drop=True)])
@pytest.mark.parametrize("rows", [300, 20_000])
def test_a_dated_series_is_the_same_in_any_order(arrange, rows):
    frame = arrange(dated(walks(rows)))
    study = study_of(frame)
    assert study.ordered_by == "recorded" and (study.data.time == study_of(frame, time="recorded").data.time).all()


def test_a_year_that_orders_the_rows_stays_a_feature():
    study = study_of(walks(100).assign(year=1900 + np.arange(100))[["year", "y"]])
    assert study.ordered_by == "year" and feature_names(study) == ["year"]


def test_a_series_with_no_time_is_cut_into_blocks():
    data = study_of(walks()).data
    folds = Splitter(5).make(data, 0)
    assert (folds.assignment[0] == np.arange(300) // 60).all()
    assert folds.train_rows(data, 0, 1).tolist() == [*range(60), *range(120, 300)]


NOISE = np.random.default_rng(3).normal(size=(4, 300))
WAVE = pd.DataFrame({"x": NOISE[0], "b": NOISE[1], "y": np.sin(4 * NOISE[0]) + 0.1 * NOISE[2]})
WORDS = ["north", "south", "east", "west", "centre", "coast", "hills", "plains", "islands", "valley"]


@pytest.mark.parametrize(
    "frame",
    [
        WAVE.sort_values("x"),
        WAVE.sort_values("y"),
        WAVE.assign(y=np.where(WAVE.y > 0, "up", "down")).sort_values("y"),
        WAVE.assign(x=(5 * WAVE.x).round(), y=np.sin((5 * WAVE.x).round() / 4) + 0.1 * NOISE[2]).sort_values("x"),
        dated(WAVE),
        dated(walks()).rename(columns={"recorded": "birth_date"}).pipe(shuffled),
        by_category(WORDS, 30),
        by_category(list("ABCDEFGH"), 10, "treatment"),
        shuffled(by_category(list(range(12)), 40)),
        animals(effect=0),
    ],
    ids=["by x", "by y", "by class", "by an amount", "dated", "births", "words", "treatments", "codes", "no effect"],
)
def test_a_sorted_table_or_an_ordinary_category_is_shuffled_in_silence(frame):
    study = study_of(frame.reset_index(drop=True))
    assert study.data.group is None and study.data.time is None and not codes(study)


def test_many_strewn_levels_stay_a_feature_with_a_warning():
    study = study_of(shuffled(by_category([f"p{i}" for i in range(60)], 8, "product")))
    assert "product" in feature_names(study) and codes(study) == ["possible-groups"]


@pytest.mark.parametrize("keys", [{"independent": True}, {"features": ["hen", "day", "feed"]}, {"time": "day"}])
def test_a_config_may_ask_another_question(keys):
    study = study_of(animals(), **keys)
    assert study.data.group is None and "hen" in feature_names(study)


TABLES = {
    "units": animals(),
    "few units": animals(6, effect=5, seed=1),
    "dates": dated(walks()),
    "short": walks(30).assign(year=1990 + np.arange(30), y=lambda f: np.sin(f.year / 2)),
    "blocks": walks(),
}


@pytest.mark.parametrize("kind", TABLES)
def test_every_command_follows_it_and_init_writes_it(cli, kind):
    path = cli.write(TABLES[kind].to_csv(index=False))
    config = {"dataset": {"path": path, "target": "y"}, "learner": "ridge", "cv": {"repeats": 2}}
    found = cli.record("nested-cv", config)
    text = cli.ok("init", path, "--target", "y", "--set", "learner=ridge")
    written = cli.record("nested-cv", cli.write(text, "c.yaml"))
    keys = ("features", "grouped_by", "ordered_by", "in_blocks")
    found["dataset"]["features"] += written["config"]["dataset"].get("calendar") or []  # which only `init` adds
    assert [found["dataset"].get(key) for key in keys] == [written["dataset"].get(key) for key in keys]
    assert any(map(found["dataset"].get, keys[1:])) and found["dataset"]["notes"] and not written["dataset"]["notes"]


def test_shuffling_a_series_flatters_it(cli):
    dataset = {"path": cli.write(walks().to_csv(index=False)), "target": "y"}
    errors = [
        cli.record("nested-cv", {"dataset": dataset | keys, "learner": "knn"})["candidates"][0]["test_error"]
        for keys in ({}, {"blocks": True}, {"independent": True})
    ]
    assert errors[0] == errors[1] > 2 * errors[2]


@pytest.mark.parametrize(
    ("values", "is_feature"),
    [(np.arange(300) + 1, False), (3 * np.arange(300)[::-1] + 1, False), (NOISE[3], True), (np.arange(300) % 9, True)],
)
def test_the_row_counter_that_r_leaves_is_told_from_a_measurement(values, is_feature):
    assert ("X" in feature_names(study_of(WAVE.assign(X=values)))) == is_feature
    assert feature_names(study_of({"X": values, "y": NOISE[0]})) == ["X"]
