"""What each search method keeps in the index. All of it is derived from the melodies."""
