import os

import pytest

from accentsep.runtime import workers


def test_workers_are_as_many_as_memory_holds(monkeypatch):
    monkeypatch.setattr(workers, "available_memory", lambda: 10**9)
    assert [workers.worker_count(8, each) for each in (0, 3e8, 5e9)] == [8, 3, 1]


@pytest.mark.parametrize("mapper", [workers.map_threads, workers.map_processes])
def test_results_keep_their_order_and_errors_their_type(mapper):
    assert mapper(abs, range(0, -9, -1), 2) == list(range(9))
    with pytest.raises(ValueError, match="invalid literal"):
        mapper(int, ["1", "x"], 2)


def test_a_death_costs_only_its_own_task():
    with workers.ProcessPool(2) as pool:
        futures = [pool.submit(abs, -1), pool.submit(os._exit, 1), pool.submit(abs, -3)]
        assert isinstance(futures[1].exception(), workers.WorkerDied)
        assert [futures[0].result(), futures[2].result()] == [1, 3]
