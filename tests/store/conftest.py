import pytest

from askless_service.store.location import Location


@pytest.fixture
async def open_store():
    """Opens stores, and closes them after the test."""
    stores = []

    def open_store(address):
        stores.append(Location(address).open())
        return stores[-1]

    yield open_store
    for store in stores:
        await store.close()
