"""Localization: scans are matched against submaps, and loops are closed in a pose graph."""
