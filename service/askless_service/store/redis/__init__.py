"""The store on Redis or Valkey: standalone, behind Sentinel, or as a Cluster.

It speaks to the server through hiredis alone. A general client costs several times the CPU,
resends writes, and cannot end each shard's pipeline with a WAIT.
"""
