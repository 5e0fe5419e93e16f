"""A model that rewrites the input for a frozen system."""
