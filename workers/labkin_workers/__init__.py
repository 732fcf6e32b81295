"""The queue consumer, and what each kind of job does."""
