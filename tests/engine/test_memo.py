"""The engine's caches are bounded in bytes."""

import gc
import tracemalloc

from askless_service.engine.memo import memoised
from askless_service.engine.voters import terms
from askless_service.engine.voters.attributes import Attribute, Schema


def test_the_least_recently_used_go_and_what_is_too_large_is_not_kept():
    made = []

    @memoised(mebibytes=1, size=lambda result, count: len(result))
    def zeros(count):
        made.append(count)
        return bytes(count * 100_000)

    for count in (4, 5, 4, 3, 4, 5, 11, 11, 4):
        assert len(zeros(count)) == count * 100_000
    assert made == [4, 5, 3, 5, 11, 11]


def test_the_terms_of_many_wide_schemas_stay_within_their_bound(monkeypatch):
    monkeypatch.setattr(terms, "_PROFILES", 100)
    schemas = (Schema((Attribute(low=0.0, high=high),) * 30) for high in range(100, 110))
    terms.regression(next(schemas), ())
    tracemalloc.start()
    for schema in schemas:
        terms.regression(schema, ())
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 20 * 2**20
