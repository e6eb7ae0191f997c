"""A search that runs while the user is still humming."""
