"""`import`: read and check the files, then publish them as a new data set or append them to one."""
