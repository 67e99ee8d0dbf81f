"""Write synthetic logs that hide one incident's cause among ordinary traffic and harmless errors."""

import json
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zlib import crc32

FORMATS = ("plain", "json", "syslog", "logfmt", "log4j", "klog", "nginx")

# In these templates {n} is a small number, {ms} a duration, {id} a decimal id and {hex} a hexadecimal one.
BACKGROUND = (
    "INFO|http|GET /api/products/{id} 200 in {ms}ms",
    "INFO|http|GET /api/orders/{id} 200 in {ms}ms",
    "INFO|http|POST /api/cart/{hex}/items 201 in {ms}ms",
    "INFO|http|GET /static/app.{hex}.js 304 in {n}ms",
    "DEBUG|http|GET /healthz 200 in {n}ms",
    "INFO|auth|user {id} signed in, session {hex}",
    "INFO|auth|user {id} signed out after {n} minutes",
    "DEBUG|cache|hit for product:{id} in {n}us",
    "DEBUG|cache|miss for profile:{id}, loaded in {ms}ms",
    "DEBUG|db|query returned {n} rows in {ms}ms",
    "DEBUG|db|transaction {id} committed in {n}ms",
    "INFO|worker|job {hex} started on slot {n}",
    "INFO|worker|job {hex} finished in {ms}ms",
    "INFO|queue|acknowledged {n} messages up to offset {id}",
    "INFO|mailer|receipt {hex} queued for customer {id}",
    "INFO|search|query {hex} found {n} results in {ms}ms",
    "INFO|checkout|basket {hex} priced with {n} items",
    "INFO|payments|charge {hex} captured for order {id}",
    "INFO|inventory|reserved {n} units of sku {id}",
    "INFO|shipping|parcel {hex} scanned at depot {n}",
    "INFO|storage|stored object {hex} ({ms} KB)",
    "DEBUG|metrics|sent {ms} samples in {n}ms",
    "INFO|scheduler|tick {id} completed, {n} tasks due",
    "INFO|webhooks|event {hex} delivered to subscriber {n}",
    "DEBUG|gateway|request {hex} forwarded to backend {n}",
)
RECURRING = (
    "ERROR|http|client closed the connection early on request {hex}",
    "ERROR|avatars|no picture found for user {id}, using the placeholder",
    "WARN|auth|user {id} mistyped their login, asking again",
    "WARN|http|deprecated parameter page_no used by client {n}",
    "WARN|metrics|sample {hex} arrived late and was skipped",
)
ONE_OFF = (
    "ERROR|telemetry|usage ping {hex} failed, will be sent with the next one",
    "ERROR|preview|could not draw a link preview for post {id}, showing plain text",
    "ERROR|sitemap|entry {id} has an empty title and was left out",
    "ERROR|geo|no city known for visitor {hex}, showing the generic banner",
    "ERROR|feedback|survey answer {id} was submitted twice, keeping the first",
)

_LINES_PER_MINUTE = 600
_POOL = 64  # Distinct blocks kept for reuse, on each side of the cause.
_MARGIN = 400_000  # More bytes than any block holds.
_MINUTE = "\x01"  # Stands for the timestamp up to its minute.
_SALT = "\x02"  # Stands for the first three digits of an id.
_STAMPS = {
    "plain": "%Y-%m-%d %H:%M",
    "json": "%Y-%m-%dT%H:%M",
    "syslog": "%b %e %H:%M",
    "logfmt": "%Y-%m-%dT%H:%M",
    "log4j": "%Y-%m-%d %H:%M",
    "klog": "%m%d %H:%M",
    "nginx": "%Y/%m/%d %H:%M",
}


def _fill(template: str, rng: random.Random) -> str:
    """Give a template its ids and numbers."""
    return template.format(
        n=rng.randint(2, 60),
        ms=rng.randint(3, 900),
        id=f"{_SALT}{rng.randrange(10_000):04d}",
        hex=f"{_SALT}{rng.getrandbits(28):07x}",
    )


def _render(style: str, entry: str, millis: int, rng: random.Random) -> str:
    """Format a LEVEL|component|message entry, logged `millis` into its minute."""
    level, part, message = entry.split("|", 2)
    second = f"{_MINUTE}:{millis // 1000:02d}"
    stamp = f"{second}.{millis % 1000:03d}"
    number = 100 + crc32(part.encode()) % 800
    if style == "plain":
        return f"{stamp} {level:<5} [{part}] {message}\n"
    if style in {"json", "logfmt"}:
        quoted = json.dumps(message).replace("\\u0002", _SALT)
        if style == "json":
            return f'{{"time":"{stamp}Z","level":"{level.lower()}","component":"{part}","msg":{quoted}}}\n'
        return f"time={stamp}Z level={level.lower()} component={part} msg={quoted}\n"
    if style == "syslog":
        return f"{second} app01 {part}[{number + 2000}]: {level.lower()}: {message}\n"
    if style == "klog":
        letter = "I" if level == "DEBUG" else level[0]
        return f"{letter}{stamp}{rng.randrange(1000):03d}       1 {part}.go:{number}] {message}\n"
    if style == "nginx":
        return f"{second} [{level.lower()}] 812#812: *{_SALT}{rng.randrange(1000):03d} {part}: {message}\n"
    name = f"{part.title()}Service"
    logger = f"com.example.{part}.{name}"
    line = f"{second},{millis % 1000:03d} {level:<5} [exec-{rng.randint(1, 16)}] {logger} - {message}\n"
    if level == "ERROR":
        line += (
            f"java.lang.RuntimeException: {message}\n"
            f"\tat {logger}.handle({name}.java:{number})\n"
            "\tat com.example.core.Dispatcher.dispatch(Dispatcher.java:88)\n"
            "\tat java.base/java.lang.Thread.run(Thread.java:840)\n"
        )
    return line


def _traffic(symptom: str | None, rng: random.Random) -> str:
    """Pick one routine entry: the symptom if there is one yet, a recurring decoy or background."""
    roll = rng.random()
    if symptom is not None and roll < 0.03:
        return symptom
    return _fill(rng.choice(RECURRING if roll > 0.96 else BACKGROUND), rng)


def _moments(rng: random.Random) -> list[int]:
    """Choose the rising milliseconds at which one minute's lines are logged."""
    return sorted(rng.sample(range(60_000), _LINES_PER_MINUTE))


def _stamp(text: bytes, minute: bytes, rng: random.Random) -> bytes:
    """Put a real minute and fresh ids into formatted text."""
    return text.replace(_MINUTE.encode(), minute).replace(_SALT.encode(), b"%d" % rng.randint(100, 999))


def write(path: Path, style: str, size: int, cause: str, symptom: str, seed: int) -> None:
    """Write a log of about `size` bytes; `cause` and `symptom` are LEVEL|component|message."""
    if style not in FORMATS:
        raise ValueError(f"unknown format: {style}")
    rng = random.Random(seed)
    start = int(size * rng.uniform(0.16, 0.81))
    events = [(start, cause)]
    events += [(int(size * rng.uniform(0.02, 0.92)), _fill(t, rng)) for t in rng.sample(ONE_OFF, rng.randint(2, 3))]
    # Three symptoms are placed outright, since 3% of a tiny log could be none.
    events += [(start + 1 + int((size - start) * share), symptom) for share in (0.02, 0.3, 0.6)]
    events.sort(reverse=True)
    now = datetime(2025, 3, 1, tzinfo=UTC) + timedelta(minutes=rng.randrange(200 * 24 * 60))
    active: str | None = None
    pool: list[bytes] = []
    written = 0
    with path.open("wb") as out:
        while events or written < size:
            minute = now.strftime(_STAMPS[style]).encode()
            now += timedelta(minutes=1)
            if (events[-1][0] if events else size) - written > _MARGIN:
                if len(pool) < _POOL:
                    block = "".join(_render(style, _traffic(active, rng), at, rng) for at in _moments(rng)).encode()
                    pool.append(block)
                else:
                    block = rng.choice(pool)
                written += out.write(_stamp(block, minute, rng))
                continue
            for at in _moments(rng):
                if not events and written >= size:
                    break
                entry = events.pop()[1] if events and written >= events[-1][0] else _traffic(active, rng)
                if entry == cause:
                    active = symptom
                    pool.clear()
                written += out.write(_stamp(_render(style, entry, at, rng).encode(), minute, rng))
