"""Measures localization and sites in the simulator, with no models."""
