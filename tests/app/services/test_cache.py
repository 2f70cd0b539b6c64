import threading
from concurrent.futures import ThreadPoolExecutor

from app.services.cache import Cache


def test_the_least_lately_used_values_make_room():
    cache = Cache(100)
    cache.load("a", lambda: ("A", 40))
    cache.load("b", lambda: ("B", 40))
    assert cache.get("a") == "A"

    cache.load("c", lambda: ("C", 40))

    assert (cache.held(), cache.size) == ({"a", "c"}, 80)


def test_a_value_larger_than_the_cache_is_served_and_evicts_nothing():
    cache = Cache(100)
    cache.load("a", lambda: ("A", 40))

    assert cache.load("huge", lambda: ("H", 101)) == "H"
    assert (cache.held(), cache.size) == ({"a"}, 40)


def test_threads_that_ask_at_once_read_once():
    cache, reads, together = Cache(100), [], threading.Barrier(4)

    def read():
        reads.append(threading.Event().wait(0.05))
        return "A", 1

    def ask(_):
        together.wait()
        return cache.load("a", read)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, range(4))) == ["A"] * 4
    assert len(reads) == 1
