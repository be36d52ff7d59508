"""Hold what the devices run, and how they are cabled, against a build."""
