"""Runs in processes of its own, which import it by name."""

import asyncio

from askless_service.store.base import Batch
from askless_service.store.location import Location


def count_in_each(folders, start):
    async def count(folder):
        store = Location(folder).open()
        counters = await store.commit("s", Batch(increments={b"n": 1}))
        await store.close()
        return counters[b"n"]

    counts = []
    for folder in folders:
        start.wait()
        counts.append(asyncio.run(count(folder)))
    return counts
