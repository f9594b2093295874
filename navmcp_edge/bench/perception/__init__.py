"""Scores the models on stored views, and fits the thresholds in their manifests."""
