"""A workspace behind one interface: sessions, locks, and the read and write paths."""
