"""Where the graphs are kept: in the workspace, or on a server."""
