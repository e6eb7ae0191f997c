"""ABC tune books, by the standard 2.1 and as people really type them."""
