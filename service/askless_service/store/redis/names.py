"""The Redis keys of a space, and the cluster slot that they share."""

from itertools import count

from redis.crc import key_slot

_ENDINGS = {key_slot(ending): ending for ending in (b"%03d" % number for number in range(1000))}


def key_name(space: str, part: str = "records") -> bytes:
    return f"askless:{{{space}}}:{part}".encode()


def slot_of(space: str) -> int:
    return key_slot(space.encode())


def space_in(slot: int) -> str:
    """The name of an unused space in this slot.

    A slot is a CRC, which is linear: a name's is the XOR of its padded stem's and its ending's.
    """
    stems = (b"check%d-" % number for number in count())
    endings = ((stem, _ENDINGS.get(slot ^ key_slot(stem + bytes(3)))) for stem in stems)
    return next(stem + ending for stem, ending in endings if ending).decode()
