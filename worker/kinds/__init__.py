"""A module for each kind of job, with a `run(job, progress)` that is safe to repeat."""
