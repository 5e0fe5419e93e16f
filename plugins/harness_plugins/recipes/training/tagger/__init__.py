"""An encoder that labels words."""
