"""What the service does, by feature. pyproject.toml gives the order of the folders' imports."""
