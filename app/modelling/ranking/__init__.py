"""Several models of one target: compared, or averaged into one."""
