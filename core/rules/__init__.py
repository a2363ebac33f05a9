"""Rule sets: how they are held, measured, queried, matched and exported."""
