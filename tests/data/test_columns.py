"""Typing a column: missing-value codes, codes that are labels, and dates."""

import time
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pytest import approx

from predlearn_cli.base.errors import UserError
from predlearn_cli.data.cells import Cells, Reading, Sheet, tidy, tidy_all
from predlearn_cli.data.columns import numbers
from predlearn_cli.data.columns.codes import suspects
from predlearn_cli.data.columns.column import type_columns
from predlearn_cli.data.columns.labels import codes_among, labels_of

RNG = np.random.default_rng(0)
NORMAL = RNG.normal(size=200).round(3).tolist()
AGES = list(range(18, 91))


def column_of(values, **keys):
    cells = Cells("c", values) if isinstance(values, np.ndarray) else Cells.of_text("c", map(str, values))
    return type_columns("t.csv", Sheet([cells]), Reading(**keys))[0]


def stamps(column):
    return [(datetime(1970, 1, 1) + timedelta(seconds=round(day * 86400))).isoformat(" ") for day in column.days]


@pytest.mark.parametrize(
    ("others", "codes"),
    [
        (NORMAL, [-999]),
        (NORMAL, [-999, 9999]),
        (NORMAL, [-99.9]),
        (range(2, 1480), [-200]),
        (AGES, [-1]),
        (AGES, [999]),
        (range(1950, 2020), [9999]),
        ([1, 2, 3, 4, 5] * 9, [98, 99]),
        ([0, 1] * 20, [-9]),
        ([-1, 0, 1] * 20, [-999]),
    ],
)
@pytest.mark.parametrize("dtype", [None, float, np.float32])
def test_a_code_stops_the_run_until_it_is_declared(others, codes, dtype):
    values = [*others, *codes * 3]
    values = values if dtype is None else np.array(values, dtype)
    assert column_of(values).suspect_codes == list(map(str, codes))
    with pytest.raises(UserError, match=rf"row {len(others) + 1}: .*{codes[0]}.*dataset.missing"):
        column_of(values).numbers  # noqa: B018
    declared = column_of(values, missing={"C": list(map(str, codes))})
    assert np.isnan(declared.numbers).sum() == len(values) - declared.count_present() == 3 * len(codes)
    assert column_of(values, missing={"c": []}).numbers[-1] == approx(codes[-1])


@pytest.mark.parametrize(
    "values",
    [
        [*AGES, -1],
        [*range(200, 90000, 150), -1000],
        [*AGES, 99, 99, 99],
        [-1, 1] * 30,
        [-1, 0, 1, 2] * 30,
        [*[-1] * 50, *range(1, 300)],
        [*[0] * 200, 3, 7, 255, 255, 255],
        [*[0] * 200, 99, 99, 99],
        [*RNG.lognormal(6, 1, 500).round().clip(0, 7000), *[9999] * 9],
        [*[0] * 500, *range(100, 15000, 150), 20051, 25236, 27828, 34095, 41310, *[99999] * 20],
        [9, 99, 999] * 20,
        [9, 19, 99] * 20,
        [-200, -100, 0, 100, 200] * 9,
        [-1, -0.5, 0, 0.5, 1] * 9,
    ],
)
def test_real_values_are_no_codes(values):
    assert column_of(values).suspect_codes == []


@pytest.mark.parametrize(
    ("others", "code"),
    [(NORMAL, -999), (AGES, 999), (range(0, 90000, 150), -999), ([1, 2, 3, 4, 5] * 9, 99), ([0, 1] * 20, -9)],
)
def test_one_cell_of_a_code_is_enough(others, code):
    assert column_of([*others, code]).suspect_codes == [str(code)]
    assert column_of([code]).trained_on(min(others), max(others)).suspect_codes == [str(code)]


def test_codes_in_new_rows_are_judged_by_the_training_range():
    assert column_of([3, -999, -999]).trained_on(0, 10).suspect_codes == ["-999"]
    assert column_of([*range(9), 999, 999]).trained_on(0, 5000).suspect_codes == []
    assert column_of([0, 2, 41, 58, 77]).trained_on(0, 30).suspect_codes == []  # the tail goes on


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["00501", "02139", "10001"] * 9, "category"),
        ([f"{37 * i:05}" for i in range(400)], "text"),
        ([f"{i:03}" for i in range(400)], "number"),
        (["0", "10", "200"] * 9, "number"),
        (["00.5", "01.5"] * 9, "number"),
        ([f"{'PC ' * (i % 4 == 0)}{17599 + i}" for i in range(60)], "text"),
        ([f"{53637 + i}{'C' * (i % 4 == 0)}" for i in range(60)], "text"),
        ([*range(60), "1O5"], "number"),
        ([f"{i}{' kg' * (i % 4 == 0)}" for i in range(60)], "number"),
        ([f"{hour:02}.00.00" for hour in range(24)] * 3, "category"),
        ([f"{hour}.{minute}.00" for hour in range(10, 24) for minute in (15, 30, 45)] * 3, "category"),
        (["1.2.10", "1.3.11"] * 3, "category"),
        ([f"{year}Q1" for year in range(1990, 2020)], "date"),
    ],
)
def test_kinds(values, kind):
    assert column_of(values).kind == kind


@pytest.mark.parametrize("gap", ["NULL", "null", "\\N", ".", "..", "<NA>"])
def test_an_exports_gap_is_missing(gap):
    assert_array_equal(column_of([1.5, gap, 2]).numbers, [1.5, np.nan, 2])
    assert labels_of(column_of(["no", gap, "yes"])).levels == ("no", "yes")
    assert gap in labels_of(column_of(["no", gap, "yes"], missing=[""])).levels


@pytest.mark.parametrize(
    ("values", "levels"),
    [
        (["True", "False", "1", "0"], ("0", "1")),
        (["1", "0", "1.0", "FALSE"], ("0", "1")),
        (["yes", "No", "TRUE", "false"], ("false", "true")),
        (["Y", "N", "yes", "no"], ("no", "yes")),
    ],
)
def test_a_flag_in_two_spellings_has_two_levels(values, levels):
    column = column_of(values)
    labels = labels_of(column)
    assert (column.kind, labels.levels, labels.codes.tolist()) == ("category", levels, [1, 0, 1, 0])
    assert_array_equal(codes_among(column, levels, -1), labels.codes)


@pytest.mark.parametrize("values", [["F", "0", "1"], ["N", "T", "F"], ["yes", "no", "true", "maybe"]])
def test_other_labels_are_no_flag(values):
    assert len(labels_of(column_of(values)).levels) == len(values)


@pytest.mark.parametrize("levels", [("1", "2", "5+"), ("<1", "1", "2", "10 or more"), ("0", "1", "2-9", ">9")])
def test_counts_with_an_open_end_are_labels_in_order(levels):
    column = column_of(levels[::-1] * 5)
    assert (column.kind, labels_of(column).levels) == ("category", levels)


def test_a_censored_amount_is_refused():
    column = column_of([*AGES, *AGES, "90+"])
    assert column.kind == "number"
    with pytest.raises(UserError, match=r"'90\+'"):
        column.numbers  # noqa: B018


@pytest.mark.parametrize(
    "spelling",
    ["{} kg", "{}kg", "{} sq. ft.", "{} °C", "{} kg/m2", "{} m²", "{} µg/L", "{} miles per hour", "${}/hr", '{}"'],
)
@pytest.mark.parametrize("typed", [False, True])
def test_one_unit_throughout_is_a_number(spelling, typed):
    amounts = [0.5, 1, 2, 12.25, 40, 4000]
    texts = [spelling.format(f"{amount:,}") for amount in amounts]
    cells = Cells.of_labels("c", [*texts, None], "string") if typed else Cells.of_text("c", [*texts, "NA"])
    (column,) = type_columns("t.csv", Sheet([cells]), Reading())
    assert column.kind == "number"
    assert_array_equal(column.numbers, [*amounts, np.nan])


def test_a_unit_leaves_the_rest_of_a_number_as_it_is():
    values = ["1 Year", "2,5 years", "3 years", "4 years", "5 years", "0", "-999 years"]
    assert column_of(values).suspect_codes == ["-999"]
    assert_array_equal(column_of(values, missing={"c": ["-999"]}).numbers, [1, 2.5, 3, 4, 5, 0, np.nan])


@pytest.mark.parametrize(("unit", "odd"), [("kg", "9 lb"), ("kg", "9"), ("kg", "heavy"), ("m", "9 ms"), ("MW", "9 mW")])
def test_mixed_units_are_refused(unit, odd):
    column = column_of([*(f"{age} {unit}" for age in AGES), odd])
    assert column.kind == "number"
    with pytest.raises(UserError, match=f"row 74: '{odd}'.* in {unit}"):
        column.numbers  # noqa: B018


@pytest.mark.parametrize(
    "values",
    [
        ["5 mg", "10 mg", "20 mg"],
        ["1:10", "1:20", "1:40", "1:80", "1:160", "1:320"],
        [f"T{team}{build}" for team in range(1, 4) for build in "SAH"],
        [f"{grade}th" for grade in range(4, 13)],
        [f"{row}{seat}" for row in range(1, 30) for seat in "ABCDEF"],
        [f"{hour}:30" for hour in range(8, 18)],
        [f"{hour} {half}" for hour in range(1, 13) for half in ("am", "pm")],
    ],
)
def test_labels_that_start_with_a_number_are_no_amounts(values):
    assert column_of(values * 3).kind == "category"


@pytest.mark.parametrize(
    "seconds",
    [
        {"1:02:30": 3750, "00:00:07.5": 7.5, "26:00:00": 93600, "-0:01:00": -60},
        {"59:30": 3570, "1:02:30": 3750, "3:07.25": 187.25},
        {"0 days 01:02:30": 3750, "1 day, 0:00:01": 86401, "-1 days +23:59:00": -60},
        {"1h 30min": 5400, "45m": 2700, "2 hours": 7200, "PT1M5S": 65},
    ],
)
def test_durations_are_days(seconds):
    seconds = seconds | {"0:00:01": 1, "0:00:02": 2}
    column = column_of([*seconds, ""])
    assert column.kind == "number"
    assert column.numbers * 86400 == approx([*seconds.values(), np.nan], nan_ok=True)


@pytest.mark.parametrize(
    ("values", "cause"), [(["10:30", "10:31:05"], "hours and minutes"), (["1:02:30", "1:03:00", "DNF"], "'DNF'")]
)
def test_durations_in_doubt_are_refused(values, cause):
    with pytest.raises(UserError, match=cause):
        column_of(values).numbers  # noqa: B018


def test_whole_columns_are_read_as_their_cells_are():
    pieces = [*"0123456789" * 3, *"-+−–－＋.,．，'’ ()%eE$€x:٣\t\xa0\u200b\u0301", "US$", "EUR", ""]
    stream = np.random.default_rng(0)
    texts = ["".join(stream.choice(pieces, size)) for size in stream.integers(1, 6, 4000)]
    for pair in pairwise(texts):
        assert tidy_all(pair) == list(map(tidy, pair))
    texts = tidy_all(texts)
    for mark, values in numbers.parse_all(texts, ".,").items():
        assert_array_equal(values, [numbers.parse(text, mark) for text in texts])


@pytest.mark.parametrize(
    "spelling", ["%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M:%S", "%A, %B %d, %Y %H:%M", "%Y-%m-%dT%H:%M:%S.%f+0%u:00"]
)
def test_dates_of_one_shape_each_keep_their_own_digits(spelling):
    seconds = np.random.default_rng(0).uniform(0, 1e9, 300)
    texts = [(datetime(1990, 1, 1) + timedelta(seconds=each)).strftime(spelling) for each in seconds]
    moments = [datetime.strptime(text, spelling.replace("+0%u:00", "%z")) for text in texts]
    expected = [each.replace(tzinfo=each.tzinfo or UTC).timestamp() for each in moments]
    assert column_of(texts).days * 86400 == approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ("2024-02-29", "2023-02-29"),
        ("2024-02-29", "2024-00-10"),
        ("2024-02-29", "2024-02-28;2024-02-27"),
        ("2024-02-29 23:59", "2024-02-29 24:00"),
        ("2023-04", "2923-04"),
        ("13/02/23", "42/05/73"),
        ("2023Q4", "2023Q5"),
    ],
)
def test_a_date_is_not_excused_by_its_shape(good, bad):
    with pytest.raises(UserError, match=f"'{bad}' in column .* is not a date"):
        column_of([good, bad]).days  # noqa: B018


@pytest.mark.parametrize(("zeros", "kind"), [(0, "text"), (3000, "number")])
def test_a_long_column_of_notes_is_typed_as_a_short_one(zeros, kind):
    assert column_of([*(f"note {i}." for i in range(2000)), *[0] * zeros]).kind == kind


def test_padded_codes_are_levels_as_spelled():
    assert labels_of(column_of(["01", "001", "10"] * 3)).levels == ("001", "01", "10")


def test_a_spreadsheet_error_is_no_label():
    values = ["a", "b", "#N/A", "a"]
    with pytest.raises(UserError, match=r"row 3: '#N/A'.*dataset.missing"):
        labels_of(column_of(values))
    assert labels_of(column_of(values, missing={"c": ["#N/A"]})).levels == ("a", "b")


def test_a_known_level_called_na_is_found_in_a_text_file():
    assert_array_equal(codes_among(column_of(["NA", "", "eu", "?"]), ["EU", "NA"], -1), [1, np.nan, 0, np.nan])


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("Tue, 2024-01-02", "2024-01-02 00:00:00"),
        ("2024/1/2 3:04 PM", "2024-01-02 15:04:00"),
        ("1/13/2024 12:30:05 a.m.", "2024-01-13 00:30:05"),
        ("2.1.2024", "2024-01-02 00:00:00"),
        ("13/01/2024 18.00.00", "2024-01-13 18:00:00"),
        ("2nd January, 2024", "2024-01-02 00:00:00"),
        ("02JAN24", "2024-01-02 00:00:00"),
        ("Sept. 2, 2024", "2024-09-02 00:00:00"),
        ("2024-Mar-02", "2024-03-02 00:00:00"),
        ("Mar 2024", "2024-03-01 00:00:00"),
        ("2024-03", "2024-03-01 00:00:00"),
        ("2005Q3", "2005-07-01 00:00:00"),
        ("Q4 2005", "2005-10-01 00:00:00"),
        ("2024-01-02T10:00:00.25Z", "2024-01-02 10:00:00"),
        ("2024-01-02 10:00 GMT+0100", "2024-01-02 09:00:00"),
        ("Tue Jan 02 2024 10:00:00 GMT+0100 (Central European Standard Time)", "2024-01-02 09:00:00"),
        ("2024-01-02 10:00:00-05:30", "2024-01-02 15:30:00"),
        ("2024-01-02 10:00 CET", "2024-01-02 09:00:00"),
        ("Tue Jan 2 10:00:00 EST 2024", "2024-01-02 15:00:00"),
    ],
)
def test_spellings_of_a_date(text, moment):
    column = column_of([text])
    assert (column.kind, stamps(column)) == ("date", [moment])


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the zone cannot be set")
@pytest.mark.parametrize("keys", [{}, {"date_format": "%Y-%m-%d %H:%M %Z"}])
@pytest.mark.parametrize("zone", ["UTC0", "CET-1CEST", "EST5EDT"])
def test_the_machines_zone_does_not_matter(monkeypatch, zone, keys):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        found = stamps(column_of(["2024-10-27 02:30 CEST", "2024-10-27 02:10 CET", "2024-10-27 02:00 EST"], **keys))
    time.tzset()
    assert found == ["2024-10-27 00:30:00", "2024-10-27 01:10:00", "2024-10-27 07:00:00"]


@pytest.mark.parametrize("keys", [{}, {"date_format": "%d/%m/%y"}])
@pytest.mark.parametrize("years", [range(1960, 1990), range(1925, 1996), range(1995, 2030), [1960, 2005], [2049]])
def test_two_digit_years_keep_their_span(years, keys):
    found = stamps(column_of([f"15/06/{year % 100:02}" for year in years], **keys))
    assert [int(stamp[:4]) for stamp in found] == list(years)


def test_two_digit_years_in_new_rows_lie_near_the_training_range():
    trained = column_of([f"15/06/{year}" for year in range(40, 70)]).days
    assert stamps(column_of(["15/06/45"]).trained_on(trained.min(), trained.max())) == ["1945-06-15 00:00:00"]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ([f"15/06/{year:02}" for year in range(100)], "either century"),
        ([f"24-01-{day:02}" for day in range(1, 32)], "day or the year first"),
        (["2024-01-02 10:00 IST", "2024-01-02 10:00 UTC"], "row 1: .*zone 'IST'"),
        (["2024-01-02", "2024-01-03", "2024-02-30"], "row 3: .*not a date"),
        (["18.00.00", "19.00.00"], "not a date"),
    ],
)
def test_dates_in_doubt_are_refused(values, cause):
    with pytest.raises(UserError, match=cause):
        column_of(values).days  # noqa: B018


@pytest.mark.parametrize(
    "spell",
    [
        lambda n: f"2024-01-02T10:00:00.{n:09}",
        lambda n: f"13/01/2024 10:00:00.{n:09} +01:00",
        lambda n: 1_700_000_000_000_000_000 + n,
        lambda n: n / 4,
        lambda n: f"{n:03}",
    ],
)
def test_order_is_exact(spell):
    assert_array_equal(column_of([spell(3), spell(1), "", spell(2), spell(1)]).order, [2, 0, np.nan, 1, 0])


def test_order_of_stored_integers_is_exact():
    assert_array_equal(column_of(np.array([3, 1, 2]) + 2**60).order, [2, 0, 1])


def test_one_short_code_in_an_amount_that_is_nearly_always_zero_is_real():
    assert suspects(np.r_[np.zeros(297), 2, 6, 97]) == []
    assert suspects(np.r_[np.zeros(297), 2, 6, -999]) == [-999]
    assert suspects(np.r_[np.zeros(297), 1, 1, 99]) == [99]


@pytest.mark.parametrize(
    "cells",
    [
        ["1121.32-", "7.5"],
        ["1,121.32-", "7.50"],
        ["1.121,32-", "7,5"],
        ["$1,121.32-", "$7.50"],
        ["1.121,32- EUR", "7,50 EUR"],
        ["1121,32 €-", "7,50 €"],
    ],
)
def test_a_trailing_minus_is_a_minus(cells):
    assert column_of(cells).numbers.tolist() == [-1121.32, 7.5]


@pytest.mark.parametrize("text", ["100.-", "100,-", "-5-", "(5)-", "5--", "2024-01-", "A-", "-"])
def test_other_trailing_dashes_are_no_minus(text):
    assert not numbers.is_number(text)


def test_marks_with_a_trailing_minus_stay_labels():
    assert column_of(["1", "1-", "2", "2-", "3"] * 9).kind == "category"


def test_a_ledger_with_trailing_minus_signs_is_fitted_as_a_clean_one(cli):
    amounts = (1000 * np.array(NORMAL * 3)).round(2)
    amounts[:400] = abs(amounts[:400])  # so that the first block shows none

    def model(cells):
        table = cli.table(amount=cells, y=2 * amounts + np.arange(600) % 7)
        return cli.record("fit", {"dataset": {"path": table, "target": "y"}, "learner": "linear"})["model"]

    assert model([f"{abs(each):.2f}{'-' * int(each < 0)}" for each in amounts]) == model(amounts)
