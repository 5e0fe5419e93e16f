"""How well a model predicts text, in bits per byte."""
