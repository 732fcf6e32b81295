import pickle
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Event

from labkin.cached import cached


class Holder:
    def __init__(self, work):
        self.work = work

    @cached
    def value(self):
        return self.work()


def test_threads_that_ask_together_get_one_object():
    asked = Event()
    holder = Holder(lambda: asked.wait(10) and object())
    with ThreadPoolExecutor(4) as pool:
        values = [pool.submit(getattr, holder, "value") for _ in range(4)]
        asked.set()
    assert len({value.result() for value in values}) == 1


def test_two_objects_compute_at_the_same_time():
    meeting = Barrier(2, timeout=10)
    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(lambda _: Holder(meeting.wait).value, range(2))) == {0, 1}


def test_an_object_with_a_value_can_be_pickled():
    holder = Holder(list)
    holder.value.append(1)
    assert pickle.loads(pickle.dumps(holder)).value == [1]
