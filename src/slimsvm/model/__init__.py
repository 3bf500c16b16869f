"""The real-valued model, the integer model and its parts, and the model file."""
