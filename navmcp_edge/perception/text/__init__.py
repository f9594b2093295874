"""Text seen in the world: its detections, the signs that they make, and what those mean."""
