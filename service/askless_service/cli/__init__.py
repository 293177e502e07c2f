"""The `askless` command."""
