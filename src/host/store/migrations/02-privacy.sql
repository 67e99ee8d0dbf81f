-- Requests that left this machine.
CREATE TABLE sent (
    at      TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    origin  TEXT NOT NULL,
    purpose TEXT NOT NULL,
    bytes   INTEGER NOT NULL
);

-- Approved commands that ran with no confinement, and so could use the network.
CREATE TABLE unconfined (
    at                TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    command           TEXT NOT NULL,
    asked_for_network INTEGER NOT NULL
);
