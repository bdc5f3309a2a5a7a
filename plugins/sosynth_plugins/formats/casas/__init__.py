"""The CASAS smart-home format, shared by its importer and its exporter."""
