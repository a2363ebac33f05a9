"""Rule mining in Python."""
