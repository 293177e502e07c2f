"""Moving a whole poll between stores.

An export holds the log's records, each as it was when it was read. A restore counts them again,
so the poll is consistent even if voting went on during the export.
"""
