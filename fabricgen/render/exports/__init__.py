"""The files of a build that no device takes: for installers, buyers and other tools."""
