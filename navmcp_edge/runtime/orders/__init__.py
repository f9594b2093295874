"""Standing orders: patrols and questions on a schedule, and the notices that they send."""
