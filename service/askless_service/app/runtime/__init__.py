"""What every call needs: its context, caches, workers, errors, limits and metrics."""
