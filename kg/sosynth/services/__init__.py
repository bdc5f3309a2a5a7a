"""A module for each command. The command line, the Python API and the web server call these."""
