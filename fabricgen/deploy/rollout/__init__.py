"""Push a build in waves, and roll a push back."""
