"""Learn a model and a deployment from logs."""
