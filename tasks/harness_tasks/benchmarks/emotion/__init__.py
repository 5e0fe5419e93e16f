"""Writing a text with an emotion. Telling a text's emotion is declared in the catalogue."""
