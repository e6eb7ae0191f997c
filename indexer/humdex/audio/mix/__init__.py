"""The sung or lead melody of a mix of voices and instruments."""
