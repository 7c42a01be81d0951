"""Real models for the static runtime, and the peers that it is measured against."""
