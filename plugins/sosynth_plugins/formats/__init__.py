"""File formats, each shared by its importers and exporters."""
