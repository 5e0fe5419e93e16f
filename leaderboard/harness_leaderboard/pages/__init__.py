"""The pages. Text from users and models goes through `html`, and never through Markdown."""
