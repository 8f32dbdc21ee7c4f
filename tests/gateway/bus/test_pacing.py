from channels.contract import Rate
from gateway.bus.pacing import Pacer


def test_a_clock_that_is_set_back_holds_up_no_message():
    pacer, rate = Pacer(), Rate("chat", 1, burst=1)
    assert [pacer.reserve(rate, now) for now in (5000, 5000, 1400, 1410)] == [0, 1, 2, 0]
