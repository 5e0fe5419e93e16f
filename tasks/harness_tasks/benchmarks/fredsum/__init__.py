"""FREDSum: summaries of French political debates, and questions about them."""
