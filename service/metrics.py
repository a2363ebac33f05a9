"""Prometheus metrics. Those of jobs come from the database, so any one API process reports them for all workers."""

import functools
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from core.store import jobs, leases
from core.store.cache import LruCache
from core.store.database import Database, Unavailable

_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60)


class Metrics(Collector):
    def __init__(self, db: Database, cache: LruCache) -> None:
        self.db, self.cache, self._registry = db, cache, CollectorRegistry()
        labels = ["method", "route", "status"]
        requests = Histogram("rulemine_request_seconds", "Requests", labels, registry=self._registry, buckets=_BUCKETS)
        self._series = functools.cache(requests.labels)
        self._registry.register(self)
        ProcessCollector(registry=self._registry)

    def observe(self, method: str, route: str, status: int, seconds: float) -> None:
        self._series(method, route, status).observe(seconds)

    def text(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield GaugeMetricFamily("rulemine_cache_bytes", "Rules held in memory", self.cache.n_bytes)
        try:
            census, n_workers = jobs.census(self.db), leases.count_workers(self.db)
        except Unavailable:
            census = None
        yield GaugeMetricFamily("rulemine_database_up", "Whether the database answers", census is not None)
        if census is None:
            return
        counts = GaugeMetricFamily("rulemine_jobs", "Stored jobs", labels=["kind", "state"])
        for kind, state, count, _ in census:
            counts.add_metric([kind, state], count)
        yield counts
        oldest = max((age for _, state, _, age in census if state == "queued"), default=0)
        yield GaugeMetricFamily("rulemine_oldest_queued_seconds", "The age of the oldest job that waits", oldest)
        yield GaugeMetricFamily("rulemine_workers", "Workers heard from in the last ten seconds", n_workers)
