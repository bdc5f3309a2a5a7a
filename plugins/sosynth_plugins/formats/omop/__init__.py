"""The OMOP Common Data Model, version 5.4, shared by its importer and its exporter."""
