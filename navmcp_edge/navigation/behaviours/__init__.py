"""What the executor does for a sub-goal: searching, following routes and reading."""
