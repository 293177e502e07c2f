import asyncio

from askless_service.store.base import StoreError


async def recovered(call):
    """The result of the first call that does not fail."""
    async with asyncio.timeout(90):
        while True:
            try:
                return await call()
            except StoreError:
                await asyncio.sleep(0.02)
