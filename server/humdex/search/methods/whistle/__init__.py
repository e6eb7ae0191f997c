"""The whistling paper's methods: edit distance and n-grams over notes."""
