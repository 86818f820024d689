"""The one training loop, and the models that learn on it by steps."""
