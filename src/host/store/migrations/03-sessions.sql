CREATE TABLE sessions (
    id      TEXT PRIMARY KEY,
    title   TEXT NOT NULL,
    folder  TEXT NOT NULL,
    -- What the user chose for it, or empty for the default.
    model   TEXT NOT NULL,
    -- Stands in for the folded messages.
    summary TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE messages (
    id      INTEGER PRIMARY KEY,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    at      INTEGER NOT NULL DEFAULT (unixepoch()),
    -- live, pinned, excluded or folded
    state   TEXT NOT NULL,
    -- The user's own words, in a message that starts a turn.
    typed   TEXT,
    text    TEXT NOT NULL,
    -- JSON: the rest of the message, with an empty text.
    rest    TEXT NOT NULL
);
CREATE INDEX messages_of_session ON messages (session);

-- Lines typed in the REPL.
CREATE TABLE history (line TEXT NOT NULL UNIQUE);

CREATE TABLE facts (id INTEGER PRIMARY KEY AUTOINCREMENT, fact TEXT NOT NULL UNIQUE COLLATE NOCASE);
CREATE VIRTUAL TABLE fact_words USING fts5 (fact, tokenize = 'porter unicode61');
