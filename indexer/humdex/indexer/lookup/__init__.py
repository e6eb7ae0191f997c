"""Tables that find songs by their words, folders and columns. All are derived from the songs and their lyrics."""
