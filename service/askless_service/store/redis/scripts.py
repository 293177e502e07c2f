"""A batch, or a long read, as one script call of few arguments.

Redis 6 takes a million arguments in a command, and some hosts 3,999. So the parts are framed by
their lengths, and as many share an argument as need to.
"""

import hashlib
from collections.abc import Sequence
from struct import Struct

from askless_service.store.base import JOURNAL, JOURNAL_PAGE_BYTES, ORDERED, Batch
from askless_service.store.redis.link import Command
from askless_service.store.redis.names import key_name

MOST_ARGUMENTS = 3000
# No record has this key.
UNUSED_FIELD = b"\0askless touch"

_length = Struct(">I").pack

# A step is (operation, key, value), and the conditions come first. A full Redis can refuse only
# a script's first write, so a batch is never cut short.
COMMIT = f"""
local records, ordered, log = KEYS[1], KEYS[2], KEYS[3]
local counters = {{}}
for _, steps in ipairs(ARGV) do
  local position, operation, key, value = 1
  while position <= #steps do
    operation, key, value, position = struct.unpack('>sI4c0I4c0', steps, position)
    if operation == 'is' then
      if redis.call('HGET', records, key) ~= value then return false end
    elseif operation == 'absent' then
      if redis.call('HEXISTS', records, key) == 1 then return false end
    elseif operation == 'put' then
      redis.call('HSET', records, key, value)
    elseif operation == 'delete' then
      redis.call('HDEL', records, key)
    elseif operation == 'list' then
      redis.call('ZADD', ordered, 0, key)
    elseif operation == 'unlist' then
      redis.call('ZREM', ordered, key)
    elseif operation == 'add' then
      counters[#counters + 1] = redis.call('HINCRBY', records, key, value)
    elseif operation == 'journal' then
      local size = {JOURNAL_PAGE_BYTES}
      local page = math.floor((redis.call('HINCRBY', records, key, #value) - #value) / size)
      local tail = (redis.call('HGET', records, key .. page) or '') .. value
      for at = 1, #tail, size do
        redis.call('HSET', records, key .. page, string.sub(tail, at, at + size - 1))
        page = page + 1
      end
    elseif operation == 'append' then
      redis.call('RPUSH', log, value)
    elseif operation == 'expire' then
      for _, name in ipairs(KEYS) do redis.call('PEXPIRE', name, value) end
    elseif operation == 'drop' then
      redis.call('UNLINK', records, ordered, log)
    end
  end
end
return counters
"""
_COMMIT_SHA = hashlib.sha1(COMMIT.encode(), usedforsecurity=False).hexdigest().encode()
_GET = """
local values = {}
for _, keys in ipairs(ARGV) do
  local position, key = 1
  while position <= #keys do
    key, position = struct.unpack('>I4c0', keys, position)
    values[#values + 1] = redis.call('HGET', KEYS[1], key)
  end
end
return values
"""


def long_get_command(records: bytes, keys: Sequence[bytes]) -> Command:
    """What HMGET does, for any number of keys."""
    return ("EVAL", _GET, 1, records, *_arguments([_length(len(key)) + key for key in keys]))


def commit_command(space: str, records: bytes, batch: Batch, overdraft: bool) -> Command:
    """With an overdraft the first write is a deletion, which even a full Redis allows."""
    steps = [
        _step(b"absent", key) if value is None else _step(b"is", key, value)
        for key, value in batch.expected.items()
    ]
    if overdraft:
        steps.append(_step(b"delete", UNUSED_FIELD))
    for key, value in batch.writes.items():
        steps.append(_step(b"delete", key) if value is None else _step(b"put", key, value))
    for key, amount in batch.increments.items():
        steps.append(_step(b"add", key, b"%d" % amount))
    if batch.journal:
        steps.append(_step(b"journal", JOURNAL, bytes(batch.journal)))
    on_records = len(steps)
    for key, value in batch.writes.items():
        if key[:1] == ORDERED:
            steps.append(_step(b"unlist" if value is None else b"list", key))
    for value in batch.appends:
        steps.append(_step(b"append", b"", value))
    if batch.expire_after:
        steps.append(_step(b"expire", b"", b"%d" % round(batch.expire_after * 1000)))
    if batch.drop:
        steps.append(_step(b"drop", b""))
    # While a slot moves, a cluster serves only the calls whose keys are all on one side.
    if len(steps) == on_records:
        return (b"EVALSHA", _COMMIT_SHA, b"1", records, *_arguments(steps))
    others = key_name(space, "ordered"), key_name(space, "log")
    return (b"EVALSHA", _COMMIT_SHA, b"3", records, *others, *_arguments(steps))


def _step(operation: bytes, key: bytes, value: bytes = b"") -> bytes:
    return b"".join((operation, b"\0", _length(len(key)), key, _length(len(value)), value))


def _arguments(parts: list[bytes]) -> list[bytes]:
    """The parts, joined no more than they must be, since an argument's size has a limit too."""
    if len(parts) <= MOST_ARGUMENTS:
        return parts
    each = -(-len(parts) // MOST_ARGUMENTS)
    return [b"".join(parts[at : at + each]) for at in range(0, len(parts), each)]
