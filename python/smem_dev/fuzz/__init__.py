"""Random-program testing. CONTRIBUTING.md describes it."""
