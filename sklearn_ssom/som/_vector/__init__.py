"""Maps whose nodes are vectors."""
