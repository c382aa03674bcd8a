"""Our own learner for few labels, and the recommended pipelines."""
