"""The runner process: it does the work, so that a worker can stop any job by killing it, and outlives any crash."""

import sys

from core.lazy import garbage_collector_paused

if __name__ == "__main__":
    with garbage_collector_paused():
        from worker import runner_loop

    runner_loop.main(scratch=sys.argv[1], events_descriptor=int(sys.argv[2]))
