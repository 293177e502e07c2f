"""The store on Redis or Valkey: standalone, behind Sentinel, or as a Cluster.

redis-py connects, logs in and finds the primaries. Commands go over its connections and not
through its clients, which resend writes and cannot end each shard's pipeline with a WAIT.
"""
