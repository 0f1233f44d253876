"""Our speed beside JoeyNMT's. `__main__.py` is the command; docs/performance.md has the method."""
