"""The page in real browsers. It is a package so that each browser starts once, and ends with these tests."""
