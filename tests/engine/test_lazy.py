import threading
from concurrent.futures import ThreadPoolExecutor

from askless_service.app.polls.roster import Roster
from askless_service.engine.lazy import cached_property


def test_a_value_is_worked_out_once_for_each_instance():
    class Thing:
        @cached_property
        def value(self):
            return object()

    one = Thing()
    assert one.value is one.value is not Thing().value


def test_one_roster_does_not_wait_for_another():
    begun, go_on = threading.Event(), threading.Event()

    class Slow:
        @property
        def id(self):
            begun.set()
            return go_on.wait(30)

    with ThreadPoolExecutor(1) as thread:
        slow = thread.submit(lambda: Roster([Slow()]).ids)
        begun.wait()
        assert Roster([]).ids == []
        go_on.set()
    assert slow.result() == [True]
