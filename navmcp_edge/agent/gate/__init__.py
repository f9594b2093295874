"""The answer gate."""
