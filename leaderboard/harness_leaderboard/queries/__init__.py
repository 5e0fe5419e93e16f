"""What the pages show, as plain values. Nothing here knows a page, and nothing writes."""
