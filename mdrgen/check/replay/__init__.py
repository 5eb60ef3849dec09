"""Run the generated C on logs, and score what it does."""
