"""Studies of DataFrames, for the tests that need no command."""

import numpy as np
import pandas as pd

from predlearn_cli.data.roles import Request, Roles
from predlearn_cli.data.study import build_study


def study_of(frame, **keys):
    request = Request(frame=pd.DataFrame(frame), target="y", **keys)
    roles = Roles(request, request.table([0]))
    return build_study(roles, "regression" if roles.target.kind == "number" else "classification", with_test=True)


def noise(rows, columns=3, seed=0):
    """Nothing predicts y."""
    stream = np.random.default_rng(seed)
    frame = pd.DataFrame(stream.normal(size=(rows, columns)).round(3)).add_prefix("x")
    return frame.assign(y=stream.choice(["no", "yes"], rows))


def joined(*frames):
    return pd.concat(frames, ignore_index=True)


def shuffled(frame):
    return frame.sample(frac=1, random_state=0, ignore_index=True)


def feature_names(study):
    return [feature.name for feature in study.data.features]
