"""What `askless.rank`, `fit`, `tally` and `local` run: the service's own code, in this process."""
