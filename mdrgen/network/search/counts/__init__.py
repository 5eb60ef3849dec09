"""The searches for interchangeable sensors, where only the counts of their readings matter."""
