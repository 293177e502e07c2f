"""How soon a waiting ListEvents returns, and what waiting costs: python -m benchmarks.events."""

import asyncio
import time

import numpy as np
import uvloop

from askless import AsyncClient, Ballot, Ranking
from askless_service.app.runtime.limits import WAITING_CALLS
from benchmarks.processes import redis_server, service
from benchmarks.tables import heading, row

COMMITS, IDLE_SECONDS = 100, 3


async def delays(writer: AsyncClient, reader: AsyncClient) -> list[float]:
    """Milliseconds from sending a ballot, which is before its commit, to holding its event."""
    found, rng = [], np.random.default_rng(0)
    feed = reader.each_event("poll", (await reader.list_events("poll", "now")).cursor, follow=True)
    for number in range(COMMITS):
        event = asyncio.ensure_future(anext(feed))
        await asyncio.sleep(rng.uniform(0.02, 0.12))
        ballot = Ballot(voter_id=str(number), rankings=[Ranking(alternative_ids=["a", "b"])])
        began = time.perf_counter()
        await writer.add_ballots("poll", [ballot])
        assert (await event).voter_id == ballot.voter_id
        found.append(1000 * (time.perf_counter() - began))
    return found


async def follow(client: AsyncClient, poll_id: str) -> None:
    async for _ in client.each_event(poll_id, follow=True):
        pass


async def main(url: str) -> None:
    columns = ["Other calls, each waiting on its own poll", "Median, ms", "Most, ms", "Idle CPU"]
    heading("From a ballot on one replica to its event on another", columns)
    with service(url) as first, service(url) as second:
        async with AsyncClient(first.address) as writer, AsyncClient(second.address) as reader:
            await writer.create_poll("poll", ["a", "b"], refit={"mode": "manual"})
            for others in (0, WAITING_CALLS - 1):
                for number in range(others):
                    await writer.create_poll(number, ["a", "b"])
                waiting = [asyncio.create_task(follow(reader, str(at))) for at in range(others)]
                await asyncio.sleep(IDLE_SECONDS)
                before = second.cpu_seconds()
                await asyncio.sleep(IDLE_SECONDS)
                load = (second.cpu_seconds() - before) / IDLE_SECONDS
                taken = await delays(writer, reader)
                row(others, round(np.median(taken)), round(max(taken)), f"{load:.0%}")
                for task in waiting:
                    task.cancel()


if __name__ == "__main__":
    with redis_server() as redis_url:
        uvloop.run(main(redis_url))
