"""Prometheus metrics. Those of jobs come from the database, so any one API process reports them for all workers."""

import functools
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from core.store import jobs, workers
from core.store.database import Database
from core.store.faults import Unavailable
from service.served import ServedRuleSets

_BUCKET_SECONDS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60)


class Metrics(Collector):
    def __init__(self, db: Database, served: ServedRuleSets) -> None:
        self.db = db
        self.served = served
        self._registry = CollectorRegistry()
        request_seconds = Histogram(
            "rulemine_request_seconds",
            "Requests",
            labelnames=["method", "route", "status"],
            registry=self._registry,
            buckets=_BUCKET_SECONDS,
        )
        self._histogram_for = functools.cache(request_seconds.labels)  # `labels` is slow, and every request calls it
        self._registry.register(self)
        ProcessCollector(registry=self._registry)

    def observe(self, method: str, route: str, status: int, seconds: float) -> None:
        """Count a request that has ended."""
        self._histogram_for(method, route, status).observe(seconds)

    def text(self) -> bytes:
        """Return all metrics in Prometheus's text format."""
        return generate_latest(self._registry)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        """Yield the gauges, which are read afresh for each scrape."""
        yield GaugeMetricFamily("rulemine_cache_bytes", "Rules held in memory", self.served.cache.n_bytes)
        yield GaugeMetricFamily(
            "rulemine_overflow_bytes", "Served rules too large for the cache", self.served.overflow.n_bytes
        )
        try:
            job_counts = jobs.count_by_kind_and_state(self.db)
            n_workers = workers.count_alive(self.db)
            database_is_up = True
        except Unavailable:
            database_is_up = False
        yield GaugeMetricFamily("rulemine_database_up", "Whether the database answers", database_is_up)
        if not database_is_up:
            return
        jobs_gauge = GaugeMetricFamily("rulemine_jobs", "Stored jobs", labels=["kind", "state"])
        for group in job_counts:
            jobs_gauge.add_metric([group.kind, group.state], group.n_jobs)
        yield jobs_gauge
        oldest = max((group.oldest_seconds for group in job_counts if group.state == "queued"), default=0)
        yield GaugeMetricFamily("rulemine_oldest_queued_seconds", "The age of the oldest job that waits", oldest)
        yield GaugeMetricFamily("rulemine_workers", "Workers heard from in the last ten seconds", n_workers)
