"""Range scans, the floor, occupancy, rooms, frontiers and coverage."""
