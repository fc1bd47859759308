"""`dataset.calendar`: a date's parts as pandas has them, those that can be learned, and every job."""

import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import predlearn
from predlearn_cli.core.features.calendar import Calendar, learnable_parts
from predlearn_cli.core.rows import Rows
from predlearn_cli.experiments.scenes import effects
from predlearn_cli.experiments.scenes.effects import effects_scene

KEYS = {"target": "y", "calendar": ["day"]}
YEARLY = ["day of year", *(f"year {wave} {harmonic}" for harmonic in (1, 2, 3) for wave in ("sin", "cos"))]


def as_days(dates):
    return ((dates - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy()


def daily(rows=800):
    dates = pd.date_range("2021-01-01", periods=rows)
    y = 20 - 9 * (dates.day_of_week >= 5) + 4 * np.sin(2 * np.pi * dates.day_of_year / 365.25) + np.arange(rows) / 200
    return pd.DataFrame({"day": dates.strftime("%Y-%m-%d"), "y": y + np.random.default_rng(0).normal(0, 0.3, rows)})


def test_the_parts_equal_pandas():
    dates = pd.date_range("1899-12-30", "2104-03-01", freq="5003h")
    expected = {
        "hour": dates.hour,
        "time of day": dates.hour,
        "weekday": dates.day_of_week,
        "day of month": dates.day,
        "month": dates.month - 1,
        "day of year": dates.day_of_year,
        "year cos 2": np.cos(4 * np.pi * (dates.day_of_year - 1) / 365.25),
    }
    x = Calendar(0, tuple(expected)).apply(Rows(np.append(as_days(dates), np.nan)[:, None])).x
    assert_allclose(x[:-1, 1:], pd.DataFrame(expected), atol=1e-12)
    assert np.isnan(x[-1]).all()


@pytest.mark.parametrize(
    ("step", "count", "parts"),
    [
        ("h", 30, []),
        ("h", 100, ["hour", "time of day"]),
        ("D", 1, []),
        ("D", 100, ["weekday"]),
        ("B", 600, ["weekday", "day of month", *YEARLY]),
        ("W", 100, ["day of month", *YEARLY]),
        ("MS", 12, []),
        ("QE", 20, ["month"]),
        ("YS", 20, []),
    ],
)
def test_only_cycles_that_the_dates_cover_are_learned(step, count, parts):
    assert list(learnable_parts(as_days(pd.date_range("2021-01-01", periods=count, freq=step)))) == parts


def test_a_fold_in_time_equals_a_refit_on_the_earlier_rows():
    frame, keys = daily(), KEYS | {"learner": "ridge", "grid": {"lambda": 1}, "time": "day"}
    for _, fold in predlearn.cv(frame, cv={"folds": 3}, **keys).predictions().groupby("fold"):
        refit = predlearn.fit(frame[: fold.index.min()], **keys).model
        assert_allclose(fold.predicted, refit.predict(frame.loc[fold.index]).predicted, rtol=1e-10)


@pytest.mark.parametrize("spelled", [False, True])
def test_the_hour_is_that_of_the_date_s_own_clock(spelled):
    times = pd.date_range("2024-03-20", periods=600, freq="h", tz="Europe/Berlin")  # summer time begins
    frame = pd.DataFrame({"day": times.map(str) if spelled else times, "y": 10.0 * (times.hour == 8) + 0.5})
    model = predlearn.fit(frame[:200], learner="ridge", grid={"lambda": 1e-6}, task="regression", **KEYS).model
    assert model.predict(frame).predicted.tolist() == approx(frame.y.tolist(), abs=0.01)


def test_from_init_to_a_forecast(cli):
    frame = daily()
    frame[:730].to_csv("rows.csv", index=False)
    frame[730:][["day"]].to_csv("new.csv", index=False)
    cli.ok("init", "rows.csv", "--target", "y", "--out", "c.yaml")
    written = Path("c.yaml").read_text()
    assert "  calendar: [day]" in written and "  time: day" in written and "features:" not in written
    assert cli.record("describe", "c.yaml")["columns"]["day"]["parts"] == ["weekday", "day of month", *YEARLY]

    quick = ["c.yaml", "--set", "candidates=[lasso]"]
    record = cli.record("nested-cv", *quick, "--importance")
    assert record["dataset"]["features"] == record["dataset"]["calendar"] == ["day"]
    assert [each["feature"] for each in record["candidates"][0]["importance"]] == ["day"]
    cli.ok("fit", *quick, "--save", "m.npz", "--out", "f.json")
    cli.ok("fit", *quick, "--out", "f.html")
    page = Path("f.html").read_text("utf-8")
    assert "It uses 1 of 1 feature" in page and "gave the time elapsed" in page
    cli.ok("verify", "f.json")
    answer = cli.record("predict", "m.npz", "new.csv", "--interval", "0.9", "--strict")
    assert np.std(answer["predictions"] - frame.y[730:]) < 0.4


def test_a_time_that_is_found_may_be_the_calendar():
    dataset = predlearn.cv(daily().sample(frac=1, random_state=0), learner="ridge", **KEYS).dataset
    assert (dataset.ordered_by, dataset.features) == ("day", ["day"])


def test_init_leaves_out_dates_that_come_after_the_row_s_own(cli):
    stream = np.random.default_rng(0)
    admitted, stay = pd.date_range("2021-01-01", periods=200), stream.gamma(3, 3, 200).round() + 1
    born = admitted - pd.to_timedelta(stream.integers(9000, 30000, 200), "D")
    discharged = admitted + pd.to_timedelta(stay, "D")
    columns = {"born": born, "discharged": discharged, "admitted": admitted, "died": discharged.where(stay > 12)}
    pd.DataFrame(columns | {"stay": stay}).to_csv("rows.csv", index=False)
    assert "  calendar: [born, admitted]" in cli.ok("init", "rows.csv", "--target", "stay")


def test_init_only_offers_a_date_beside_censoring(cli):
    """Of those who came late, only the rows with an event have a known class."""
    stream = np.random.default_rng(0)
    death, left = stream.exponential(300, 300).round() + 1, np.arange(600, 300, -1)
    frame = daily(300).drop(columns="y").assign(age=stream.normal(60, 9, 300))
    frame.assign(time=np.minimum(death, left), status=1 * (death < left)).to_csv("rows.csv", index=False)
    assert "  # calendar: [day]" in cli.ok("init", "rows.csv", "--target", "status")


def test_a_date_s_effect_is_drawn_over_time_and_by_weekday():
    over_time, by_weekday = effects_scene(predlearn.fit(daily(), learner="ridge", **KEYS)).effects
    assert np.abs(np.diff(over_time.means[:, 0])).max() < 2  # no weekend shows
    assert by_weekday.levels[5] == "Sat" and np.diff(by_weekday.means[:, 0]) == approx([0, 0, 0, 0, -9, 0], abs=0.3)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_page_s_effects_take_the_cores_that_were_given(jobs, monkeypatch, tmp_path):
    threads = set()
    plain = effects._with
    monkeypatch.setattr(effects, "_with", lambda *given: threads.add(threading.current_thread()) or plain(*given))
    predlearn.nested_cv(daily(100), learner="ridge", final=True, out=tmp_path / "page.html", jobs=jobs, **KEYS)
    assert (threads == {threading.current_thread()}) == (jobs == 1)


def test_a_model_fills_a_gap_in_new_rows_though_its_folds_had_none():
    frame = daily().assign(x=np.arange(800) % 5)
    model = predlearn.fit(frame, learner="ridge", **KEYS).model
    new = frame[:1].drop(columns="y")
    assert_allclose(model.predict(new.assign(x=np.nan)), model.predict(new.assign(x=2)))


def test_a_cell_that_is_no_date_is_named(cli):
    frame = daily(50)
    frame.loc[7, "day"] = "soon"
    frame.to_csv("rows.csv", index=False)
    message = cli.refused("cv", {"dataset": {"path": "rows.csv", **KEYS}, "learner": "ridge"})
    assert "line 9" in message and "'soon' in column 'day' is not a date" in message


def test_dates_in_a_format_of_digits_and_with_gaps():
    frame = daily(100)
    frame.loc[5, "day"] = None
    digits = frame.assign(day=pd.to_numeric(frame.day.str.replace("-", "")))
    keys = KEYS | {"learner": "ridge", "independent": True}
    assert predlearn.cv(digits, date_format="%Y%m%d", **keys).cv_error == approx(predlearn.cv(frame, **keys).cv_error)
