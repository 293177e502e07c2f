"""From ballots to a group's decision."""
