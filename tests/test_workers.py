import operator
import os

import pytest
from joblib import parallel_config

from fusion_sim.parallel.workers import Workers


@pytest.mark.parametrize("threads", [False, True])
@pytest.mark.parametrize("config", [{"backend": "multiprocessing"}, {"require": "sharedmem"}])
def test_the_callers_joblib_settings_do_not_matter(threads, config):
    with parallel_config(**config), Workers(2, threads=threads) as workers:
        assert workers.map("Adding", operator.add, 10, [1, 2, 3]) == [11, 12, 13]


def test_a_killed_worker_is_explained():
    with pytest.raises(ChildProcessError, match=r"killed.*memory.*--jobs"), Workers(2) as workers:
        workers.map("Dying", lambda _, status: os._exit(status), None, [9, 9])
