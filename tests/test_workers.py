import os

import pytest

from accentsep import InputError
from accentsep.runtime import memory, workers


def test_workers_are_as_many_as_memory_holds(monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 10**9)
    assert [workers.worker_count(8, each) for each in (0, 3e8, 5e9)] == [8, 3, 1]


@pytest.mark.parametrize("mapper", [workers.map_threads, workers.map_processes])
def test_results_keep_their_order_and_errors_their_type(mapper):
    assert mapper(abs, range(0, -9, -1), 2) == list(range(9))
    with pytest.raises(ValueError, match="invalid literal"):
        mapper(int, ["1", "x"], 2)


def test_a_stream_takes_only_the_items_that_its_workers_need():
    items = iter(range(100))
    values = workers.stream(abs, items, 2, ahead=3)
    assert (next(values), next(items)) == (0, 7)
    assert list(values) == [*range(1, 7), *range(8, 100)]


def test_a_job_shorter_than_a_start_up_gets_one_worker():
    assert [workers.worker_count(4, seconds=seconds) for seconds in (1, 60)] == [1, 4]


def test_a_death_is_named_and_the_next_job_gets_new_processes():
    with pytest.raises(InputError, match="worker process died"):
        workers.map_processes(os._exit, [1, 1], 2)
    assert workers.map_processes(abs, [-1, -3], 2) == [1, 3]
