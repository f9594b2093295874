"""The `navmcp` command line."""
