"""Telling the emotion of a text, and writing a text with an emotion."""
