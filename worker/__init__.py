"""Running jobs: the Celery app, the supervision of each attempt, and the runner process that does the work."""
