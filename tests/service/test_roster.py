import weakref

import pytest

from askless import Alternative
from askless_service.app.polls.roster import Roster


@pytest.mark.parametrize("withdrawn", [(), (1,)])
def test_a_roster_is_freed_at_once_as_it_may_hold_a_whole_request(withdrawn):
    roster = Roster([Alternative(id="a"), Alternative(id="b")], withdrawn)
    assert roster.ever_listed.offered_ids == ["a", "b"]
    reference = weakref.ref(roster)
    del roster
    assert reference() is None
