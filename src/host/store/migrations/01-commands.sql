-- Commands that worked, kept as examples for later suggestions.
CREATE TABLE commands (
    task    TEXT NOT NULL,
    shell   TEXT NOT NULL,
    command TEXT NOT NULL,
    at      INTEGER NOT NULL DEFAULT (unixepoch()),
    UNIQUE (task, shell)
);
