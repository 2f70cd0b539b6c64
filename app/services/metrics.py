"""The Prometheus metrics of one replica."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from app.storage.records import JobRecord

_REQUEST_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120)
_JOB_SECONDS = (0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000, 3000, 10_000)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "errorbar_http_requests",
            "Requests answered.",
            ["method", "route", "status"],
            registry=registry,
        )
        self.request_seconds = Histogram(
            "errorbar_http_request_duration_seconds",
            "From a request to the end of its answer.",
            ["method", "route"],
            buckets=_REQUEST_SECONDS,
            registry=registry,
        )
        self.job_seconds = Histogram(
            "errorbar_job_duration_seconds",
            "From the submission of a job to its end, for jobs that ended here.",
            ["status"],
            buckets=_JOB_SECONDS,
            registry=registry,
        )
        self.queue = Gauge(
            "errorbar_queue_jobs", "Jobs that have not ended.", ["status"], registry=registry
        )
        self.workers = Gauge("errorbar_workers", "Workers in reach.", registry=registry)
        self.cache_bytes = Gauge(
            "errorbar_cache_bytes", "The size of the models held in memory.", registry=registry
        )
        self.in_flight = Gauge(
            "errorbar_requests_in_flight", "Requests at the gate.", ["lane"], registry=registry
        )
        self.bytes_in_flight = Gauge(
            "errorbar_bytes_in_flight", "The memory set aside for requests.", registry=registry
        )
        lookups = Counter(
            "errorbar_cache_lookups",
            "Fits asked for again (cache=fits), and models found in memory (cache=models).",
            ["cache", "result"],
            registry=registry,
        )
        self.fit_hits, self.fit_misses, self.model_hits, self.model_misses = (
            lookups.labels(cache, result)
            for cache in ("fits", "models")
            for result in ("hit", "miss")
        )

    def job_ended(self, job: JobRecord) -> None:
        if job.finished_at is not None:
            self.job_seconds.labels(job.status).observe(
                (job.finished_at - job.created_at).total_seconds()
            )
