"""What one agent's table has to do, and the reference that it is held to."""
