"""Speed and experiment scripts. Run them from the repository's root."""
