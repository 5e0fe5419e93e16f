"""What task files share with the built-in tasks that fill a row into a prompt."""
