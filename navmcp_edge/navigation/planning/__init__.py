"""Where to stand, and ways out of tight spots."""
