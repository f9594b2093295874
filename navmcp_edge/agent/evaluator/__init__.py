"""Takes a query and the evidence, and gives its value or what is missing. Planner and gate both judge by it."""
