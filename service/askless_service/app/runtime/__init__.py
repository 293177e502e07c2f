"""What every call needs: its context, workers, errors, limits and metrics."""
