"""Measures a robot's body, odometry and camera mount, for `navmcp calibrate`."""
