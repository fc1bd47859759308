"""Trees, one row and one node at a time. Boosting is LightGBM's. Ensembles are refitted for each size."""

from types import SimpleNamespace

import lightgbm
import numpy as np

from predlearn_cli.learners import LEARNERS
from predlearn_cli.learners.trees.grower import COMMON_SETTINGS
from tests.reference.pipeline import mean, variance


def _impurity(fold, targets, rows):
    return fold.w[rows].sum() * variance(targets[rows], fold.w[rows]).sum()


def _number_tests(values):
    """Each cut as a function that says whether a value goes right, or None if the node never met its like."""
    seen = np.unique(values[~np.isnan(values)])
    cuts = list((seen[1:] + seen[:-1]) / 2)
    if not np.isnan(values).any():
        return [lambda value, cut=cut: None if np.isnan(value) else value > cut for cut in cuts]
    tests = [(cut, True) for cut in [*cuts, np.inf]] + [(cut, False) for cut in cuts]
    return [lambda value, cut=cut, gaps=gaps: gaps if np.isnan(value) else value > cut for cut, gaps in tests]


def _level_tests(values, targets, w):
    values = np.nan_to_num(values, nan=-2)
    outputs = sorted(targets.T, key=lambda each: -each @ w)[: 1 if targets.shape[1] < 3 else None]
    for output in outputs:
        levels = sorted(sorted(set(values)), key=lambda level: mean(output[values == level], w[values == level]))
        for count in range(1, len(levels)):
            sides = {level: place >= count for place, level in enumerate(levels)}
            yield lambda value, sides=sides: sides.get(-2 if np.isnan(value) else value)


def _grown(fold, targets, rows, columns, min_leaf):
    node = SimpleNamespace(rows=rows, impurity=_impurity(fold, targets, rows), children=[])
    best = 0
    for j in columns if len(rows) >= 2 * min_leaf and np.ptp(targets[rows], axis=0).any() else []:
        values = fold.raw[rows, j]
        for test in _level_tests(values, targets[rows], fold.w[rows]) if fold.is_category[j] else _number_tests(values):
            right = np.array([test(value) for value in values])
            lighter = min(fold.w[rows[side]].sum() for side in (right, ~right))
            if min_leaf <= right.sum() <= len(rows) - min_leaf and lighter >= 0.999 * mean(fold.w, fold.w):
                gain = 1 - sum(_impurity(fold, targets, rows[side]) for side in (right, ~right)) / node.impurity
                if gain > best + 1e-10:
                    best, node.column, node.test, node.parts = gain, j, test, (rows[~right], rows[right])
    if best:
        node.children = [_grown(fold, targets, part, columns, min_leaf) for part in node.parts]
    return node


def _subtree(node):
    return [node, *(each for child in node.children for each in _subtree(child))]


def _link(node):
    ends = [each for each in _subtree(node) if not each.children]
    return (node.impurity - sum(each.impurity for each in ends)) / (len(ends) - 1)


def tree(fold, leaves, min_leaf=5):
    def precedence(j):
        values = np.unique(fold.raw[:, j]) + 0.0
        return len(values), list(fold.y[np.lexsort([fold.y, fold.raw[:, j]])]), values.tobytes()

    targets = np.eye(fold.classes)[fold.y] if fold.classes else fold.y[:, None]
    columns = sorted(range(fold.raw.shape[1]), key=precedence)
    root = _grown(fold, targets, np.arange(len(targets)), columns, min_leaf)
    while len(_subtree(root)) > 2 * leaves - 1:
        links = [(_link(node), node) for node in _subtree(root) if node.children]
        weakest = min(link for link, _ in links)
        for link, node in links:
            if link <= weakest * (1 + 1e-9):
                node.children = []

    def answer(node, row):
        if not node.children:
            return mean(targets[node.rows], fold.w[node.rows])
        right = node.test(row[node.column])
        if right is None:
            right = len(node.children[1].rows) > len(node.children[0].rows)
        return answer(node.children[int(right)], row)

    answers = np.array([answer(root, row) for row in fold.raw_new])
    return answers if fold.classes else answers[:, 0]


def additive_effects(codes, y):
    """By column of codes, a dict of each one's random effect, after three passes of backfitting."""
    effects = [dict.fromkeys(column, 0.0) for column in codes.T]
    for j in list(range(len(effects))) * 3:
        left = y - [sum(effects[k][code] for k, code in enumerate(row) if k != j) for row in codes]
        groups = {code: left[codes[:, j] == code] - left.mean() for code in effects[j]}
        n, k = len(y), len(groups)
        within = sum(len(each) * each.var() for each in groups.values()) / (n - k)
        ratio = sum(len(each) * each.mean() ** 2 for each in groups.values()) / (k - 1) / within
        size = (n - sum(len(each) ** 2 for each in groups.values()) / n) / (k - 1)
        between = within * (ratio - 1) / size if ratio > 1 + 2 * np.sqrt(2 / (k - 1) + 2 / (n - k)) else 0
        effects[j] = {code: each.mean() * between / (between + within / len(each)) for code, each in groups.items()}
    return effects


def _ranks(fold):
    """Training and new rows as bins, on a table so small that each value has its own and no category gains effects."""
    both = np.vstack([fold.raw, fold.raw_new])
    ranks = np.full(both.shape, np.nan)
    for j, column in enumerate(both.T):
        if fold.is_category[j]:
            column = np.nan_to_num(column, nan=1e6)
            seen = list(column[: len(fold.y)])
            by_count = sorted(set(seen), key=lambda level: (-seen.count(level), level))
            ranks[:, j] = [by_count.index(level) if level in seen else np.nan for level in column]
        else:
            seen = np.unique([value for value in fold.raw[:, j] if not np.isnan(value)])
            cuts = (seen[1:] + seen[:-1]) / 2
            ranks[:, j] = [np.nan if np.isnan(value) else (cuts < value).sum() for value in column]
    return ranks[: len(fold.y)], ranks[len(fold.y) :]


def _booster(fold, x, settings, y, start=None):
    settings = COMMON_SETTINGS | settings
    # A further row gives each varying number without gaps one more bin than it needs. Its level is counted too, and
    # LightGBM settles equal splits by the levels' counts.
    spare = np.where(np.ptp(x, axis=0) > 0, x.max(axis=0) + ~fold.is_category, x[0])
    categories = np.flatnonzero(fold.is_category).tolist()
    padded = lightgbm.Dataset(np.vstack([x, spare]), categorical_feature=categories, params=settings)
    rows = padded.subset(list(range(len(x)))).construct()
    return lightgbm.Booster(settings, rows.set_label(y).set_init_score(start).set_weight(fold.w))


def _leaf(node, row, had_gaps):
    """In a tree of LightGBM's JSON dump."""
    while "split_feature" in node:
        value, sides = row[node["split_feature"]], (node["left_child"], node["right_child"])
        if np.isnan(value) and had_gaps[node["split_feature"]]:
            left = node["default_left"]
        elif np.isnan(value):
            rows = [side.get("internal_count", side.get("leaf_count")) for side in sides]
            left = rows[0] >= rows[1]
        elif node["decision_type"] == "==":
            left = str(int(value)) in str(node["threshold"]).split("||")
        else:
            left = value <= node["threshold"]
        node = sides[0] if left else sides[1]
    return node


def _reached(booster, x, rows):
    """For each tree, the leaf of each of `rows`."""
    had_gaps = np.isnan(x).any(axis=0)
    return [
        [_leaf(tree["tree_structure"], row, had_gaps) for row in rows] for tree in booster.dump_model()["tree_info"]
    ]


def boosting(fold, rounds, **options):
    x, new = _ranks(fold)
    learner = LEARNERS["boosting"](**options)
    settings = learner.library_settings(*x.shape, 0)
    present, level, sd = sorted(set(fold.y)), mean(fold.y, fold.w), variance(fold.y, fold.w) ** 0.5
    shares = np.array([mean(fold.y == each, fold.w) for each in present])
    if not fold.classes:
        objective, y, start = {"objective": "l2"}, (fold.y - level) / sd, [0]
    elif len(present) == 2:
        objective, y, start = {"objective": "binary"}, fold.y == present[1], [np.log(shares[1] / shares[0])]
    else:
        objective, y, start = {"objective": "multiclass", "num_class": 3}, fold.y, np.log(shares)
    booster = _booster(fold, x, settings | objective, y, np.repeat(start, len(x)))
    for change in learner.library_changes(len(x), 0, rounds):
        if change:
            booster.reset_parameter(change)
        booster.update()
    steps = np.array([[leaf["leaf_value"] for leaf in tree] for tree in _reached(booster, x, new)])
    scores = steps.reshape(-1, len(start), len(new)).sum(axis=0).T + start
    if not fold.classes:
        return level + sd * scores[:, 0]
    odds = np.exp(np.c_[np.zeros(len(new)), scores] if len(present) == 2 else scores)
    return (odds / odds.sum(axis=1, keepdims=True)) @ np.eye(fold.classes)[present]


def _random_split(fold, x, y, rows, features, drawn, min_leaf, stream):
    """As a function that says whether a row goes right; None if no split helps."""
    w = fold.w
    error, best, split = _impurity(fold, y, rows), 0, None
    for place in range(len(features)):
        if split and place >= drawn:
            break
        pick = place + int(stream.random() * (len(features) - place))
        features[place], features[pick] = features[pick], features[place]
        j = features[place]
        for test in (_ranked_level_tests if fold.is_category[j] else _rank_tests)(x[rows, j], y[rows], w[rows]):
            right = np.array([test(value) for value in x[rows, j]], dtype=bool)
            sides = rows[~right], rows[right]
            if all(len(side) >= min_leaf and w[side].sum() >= 0.999 * mean(w, w) for side in sides):
                gain = 1 - sum(_impurity(fold, y, side) for side in sides) / error
                if gain > best + 1e-10:
                    best, split = gain, SimpleNamespace(column=j, test=test, parts=sides)
    return split


def _rank_tests(values, y, w):
    seen = np.unique(values[~np.isnan(values)])
    cuts = list((seen[1:] + seen[:-1]) / 2)
    tests = [(cut, None) for cut in cuts]
    if np.isnan(values).any():
        tests = [(cut, False) for cut in [-1, *cuts]] + [(cut, True) for cut in cuts]
    return [lambda value, cut=cut, gaps=gaps: gaps if np.isnan(value) else value >= cut for cut, gaps in tests]


def _ranked_level_tests(values, y, w):
    residuals = y - mean(y, w)
    levels = sorted(np.unique(values), key=lambda each: round(mean(residuals[values == each], w[values == each]), 9))
    for count in range(1, len(levels)):
        yield {level: place >= count for place, level in enumerate(levels)}.get


def _random_tree(fold, x, drawn, min_leaf, stream):
    """A function that gives a row's leaf."""
    sample = stream.choice(len(x), int(np.ceil(0.632 * len(x))), replace=False, shuffle=False)
    y = stream.normal(size=fold.classes)[fold.y] if fold.classes > 2 else fold.y * 1.0
    features = list(range(x.shape[1]))
    root = SimpleNamespace(rows=sample, split=None)
    waiting = [root]
    while waiting:
        node = max(waiting, key=lambda each: np.float32(_impurity(fold, y, each.rows) * np.ptp(y[each.rows]).any()))
        waiting = [each for each in waiting if each is not node]
        if len(node.rows) >= 2 * min_leaf and np.ptp(y[node.rows]):
            node.split = _random_split(fold, x, y, node.rows, features, drawn, min_leaf, stream)
        if node.split:
            node.children = [SimpleNamespace(rows=part, split=None) for part in node.split.parts]
            waiting += node.children

    def leaf(row, node=root):
        if not node.split:
            return node
        right = node.split.test(row[node.split.column])
        if right is None:
            right = len(node.children[1].rows) > len(node.children[0].rows)
        return leaf(row, node.children[int(right)])

    return leaf


def forest(fold, trees, min_leaf=1):
    x, new = _ranks(fold)
    drawn = max(1, round((0.4 if fold.classes else 0.7) * x.shape[1]))
    targets = np.eye(fold.classes)[fold.y] if fold.classes else fold.y
    answers = []
    for number in range(trees):
        leaf = _random_tree(fold, x, drawn, min_leaf, np.random.default_rng([0, 1, number]))
        reached = [leaf(row) for row in x]
        answers.append([mean(targets, fold.w * [each is leaf(row) for each in reached]) for row in new])
    average = np.mean(answers, axis=0)
    if not fold.classes:
        return average
    present = targets.any(axis=0)
    return (len(x) * average + present / present.sum()) / (len(x) + 1)
