"""The executors: from a sub-goal to waypoints."""
