import threading

from predlearn_cli.base.caching import cached_property
from predlearn_cli.runtime.threads import cores, in_parallel


def test_two_objects_work_out_a_property_at_once():
    both = threading.Barrier(2, timeout=10)

    class Fold:
        @cached_property
        def refit(self):
            return both.wait()

    folds = [Fold(), Fold()]
    with cores(2):
        places = in_parallel(lambda fold: fold.refit, folds)
    assert sorted(places) == [0, 1]
    assert [fold.refit for fold in folds] == places
