-- `detail` is the whole sample as JSON, and is dropped as it ages.
CREATE TABLE machine_samples (
    at INTEGER PRIMARY KEY,
    cpu REAL NOT NULL,
    memory REAL NOT NULL,
    swap REAL NOT NULL,
    disk REAL NOT NULL,
    load REAL NOT NULL,
    detail TEXT
);
-- `error` is why the latest reading failed.
CREATE TABLE machine_sources (
    source TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    first INTEGER NOT NULL,
    error TEXT
);
CREATE TABLE machine_items (
    source TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (source, name)
) WITHOUT ROWID;
-- A null `before` is a thing that came, and a null `after` one that went.
CREATE TABLE machine_changes (
    at INTEGER NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    before TEXT,
    after TEXT
);
CREATE INDEX machine_changes_by_time ON machine_changes (at);
