"""From the parts of an arrangement to the lines that a listener would hum."""
