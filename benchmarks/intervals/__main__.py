"""Prints the tables of docs/intervals.md."""

import argparse
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from benchmarks.intervals import errors, predictions
from benchmarks.intervals.scenarios import REPORTED, TUNING
from predlearn_cli.core.threads import cores


def error_rows(samples, stream, scenario):
    with cores(1):
        trials = (errors.run_trial(scenario, [stream, seed]) for seed in range(samples))
        return list(errors.table_rows(scenario, trials))


def prediction_row(samples, case):
    with cores(1):
        return predictions.table_row(case, samples)


def markdown(heading, rows):
    """The first two columns are words, and the rest numbers."""
    rule = ["---", "---", *["--:"] * (len(heading) - 2)]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (heading, rule, *rows))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=500)
    parser.add_argument("--tuning", action="store_true", help="the problems on which to set constants")
    options = parser.parse_args()
    stream, scenarios = (0, TUNING) if options.tuning else (1, REPORTED)
    tables = defaultdict(list)
    with ProcessPoolExecutor() as pool:
        for rows in pool.map(partial(error_rows, options.samples, stream), scenarios):
            for table, row in rows:
                tables[table].append(row)
        for table, rows in tables.items():
            print(markdown(errors.HEADINGS[table], rows), flush=True)
        if not options.tuning:
            rows = pool.map(partial(prediction_row, options.samples), predictions.CASES)
            print(markdown(predictions.HEADING, rows))


if __name__ == "__main__":
    main()
