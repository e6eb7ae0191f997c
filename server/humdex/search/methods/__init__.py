"""The search methods, behind one interface."""
