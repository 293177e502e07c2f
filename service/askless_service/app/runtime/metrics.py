"""What Prometheus can see. No label holds a caller's text."""

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10, 60)

LATENCY = Histogram("askless_call_seconds", "Time to serve a call.", ["method"], buckets=_SECONDS)
ERRORS = Counter("askless_errors", "Calls that failed.", ["method", "code"])
QUESTIONS = Histogram(
    "askless_session_questions",
    "Questions answered in each finished session.",
    buckets=(1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 100, 200, 500, 1000, 4000),
)
REFITS = Histogram("askless_refit_seconds", "Time to refit a poll.", ["outcome"], buckets=_SECONDS)
REFIT_AGE = Gauge(
    "askless_refit_age_seconds",
    "How long the oldest refit that is due has been waiting or running.",
    multiprocess_mode="mostrecent",
)
STORE_FULL = Gauge(
    "askless_store_full", "1 while the store refuses to grow.", multiprocess_mode="mostrecent"
)
