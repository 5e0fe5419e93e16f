"""`evaluate:NAME_OR_FOLDER`: a metric of the evaluate package."""
