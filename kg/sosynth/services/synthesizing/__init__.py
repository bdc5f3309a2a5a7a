"""`synthesize`: the whole job, from files or a DataFrame to a folder that can be handed on."""
