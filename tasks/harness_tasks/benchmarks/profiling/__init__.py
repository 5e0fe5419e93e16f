"""Telling a personality trait from what someone wrote, as a research benchmark."""
