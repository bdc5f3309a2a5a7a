"""`serve`: a read-only SPARQL endpoint and a web page, for this machine only."""

from sosynth.web.server import WebServer

__all__ = ["WebServer"]
