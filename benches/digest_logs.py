"""Generates logs of several formats, each with one fatal line that has no word like "error" in it."""

import json
import random
import string
import time
from collections.abc import Callable
from pathlib import Path

FATAL = "volume vg0 went away beneath the journal, writer parked indefinitely"
USERS = ["alice", "bob", "carol", "dave", "erin", "frank", "grace", "heidi", "ivan", "judy"]
THINGS = ["order", "invoice", "cart", "session", "profile", "shipment", "coupon", "review"]
VERBS = ["created", "updated", "loaded", "cached", "validated", "archived", "indexed", "published"]
# Common words, so that the fatal line cannot be told from the rest by its spelling.
WORDS = [stem + ending for stem in THINGS + USERS + VERBS for ending in ("", "s", "er", "ing", "ment", "able", "ist")]
MESSAGES = [
    " ".join(random.Random(seed).choices(WORDS, k=3 + seed % 7)) + [" id={}", " in {} ms", ""][seed % 3]
    for seed in range(500)
]

Format = Callable[[random.Random, float, str | None], str]


def stamp(now: float, form: str = "%Y-%m-%dT%H:%M:%S") -> str:
    return time.strftime(form, time.gmtime(now))


def message(rng: random.Random) -> tuple[str, str]:
    roll, thing, number = rng.random(), rng.choice(THINGS), rng.randrange(10**6)
    if roll < 0.02:
        return "ERROR", f"metrics push to 10.0.3.{number % 250}:9091 failed: connection refused"
    if roll < 0.05:
        return "WARN", f"slow query on {thing} took {rng.randrange(200, 900)} ms"
    if roll < 0.35:
        return "INFO", f"{thing} {number} {rng.choice(VERBS)} by {rng.choice(USERS)} in {rng.randrange(90)} ms"
    if roll < 0.6:
        return "INFO", f"request id={rng.getrandbits(64):016x} path=/api/{thing}/{number} status=200"
    if roll < 0.8:
        return "DEBUG", f"pool stats active={rng.randrange(20)} idle={rng.randrange(20)} state=healthy"
    return "INFO", f"consumed offset {number} from partition {rng.randrange(12)} of topic {thing}-events"


def application(rng: random.Random, now: float, text: str | None) -> str:
    level, text = ("INFO", text) if text else message(rng)
    line = f"{stamp(now)}.{int(now * 1000) % 1000:03}Z {level:5} [worker-{rng.randrange(8)}] {text}"
    if level == "ERROR" and rng.random() < 0.1:
        frames = "".join(f"\n\tat com.shop.metrics.Pusher.{name}(Pusher.java:{len(name) * 7})" for name in VERBS)
        line += "\njava.net.ConnectException: Connection refused" + frames
    return line


def json_lines(rng: random.Random, now: float, text: str | None) -> str:
    level, text = ("INFO", text) if text else message(rng)
    record = {"ts": stamp(now) + "Z", "level": level.lower(), "msg": text, "trace": f"{rng.getrandbits(64):016x}"}
    return json.dumps(record, separators=(",", ":"))


def syslog(rng: random.Random, now: float, text: str | None) -> str:
    program = rng.choice(["shopd", "billing", "gateway"])
    return f"{stamp(now, '%b %d %H:%M:%S')} web{rng.randrange(4)} {program}[{rng.randrange(30000)}]: {text or message(rng)[1]}"


def access(rng: random.Random, now: float, text: str | None) -> str:
    if text:
        return f"{stamp(now, '%Y/%m/%d %H:%M:%S')} [notice] 17#17: {text}"
    request = f"{rng.choice(['GET', 'GET', 'POST'])} /api/{rng.choice(THINGS)}/{rng.randrange(10**5)} HTTP/1.1"
    status = rng.choices([200, 304, 404], [90, 7, 3])[0]
    client = f"10.1.{rng.randrange(256)}.{rng.randrange(256)}"
    return (
        f'{client} - - [{stamp(now, "%d/%b/%Y:%H:%M:%S")} +0000] "{request}" {status} {rng.randrange(9000)} "curl/8.5"'
    )


def many_messages(rng: random.Random, now: float, text: str | None) -> str:
    """A large program: some hundred messages, a few of them far more frequent than the rest."""
    return f"{stamp(now)}Z INFO {text or MESSAGES[int(len(MESSAGES) ** rng.random()) - 1].format(rng.randrange(9999))}"


def gibberish(rng: random.Random) -> str:
    return "".join(rng.choices(string.ascii_lowercase, k=rng.randrange(4, 10)))


def random_ids(rng: random.Random, now: float, text: str | None) -> str:
    return f"{stamp(now)}Z INFO {text or f'job {gibberish(rng)} of tenant {gibberish(rng)} moved to the next queue'}"


def random_words(rng: random.Random, now: float, text: str | None) -> str:
    return f"{stamp(now)}Z INFO {text or ' '.join(rng.choices(WORDS, k=rng.randrange(6, 14)))}"


def random_letters(rng: random.Random, now: float, text: str | None) -> str:
    return f"{stamp(now)}Z INFO {text or ' '.join(gibberish(rng) for _ in range(rng.randrange(6, 14)))}"


VARIED: list[Format] = [application, json_lines, syslog, access, many_messages]
ALL_DIFFERENT: list[Format] = [random_ids, random_words, random_letters]


def write(path: Path, form: Format, size: int) -> int:
    """Writes about `size` bytes with the fatal line at two fifths of them, and returns the number of lines."""
    rng = random.Random(1)
    now, written, lines = 1_767_225_600.0, 0, 0
    fatal: str | None = FATAL
    with path.open("w") as log:
        while written < size:
            now += rng.random() / 25
            if fatal and written > size * 0.4:
                entry, fatal = form(rng, now, fatal), None
            else:
                entry = form(rng, now, None)
            written += log.write(entry + "\n")
            lines += entry.count("\n") + 1
    return lines
