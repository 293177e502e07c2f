"""The mathematics: arrays in, arrays out. No protobuf, I/O, clock or global random state."""
