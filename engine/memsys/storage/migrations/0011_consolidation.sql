-- How far the workflows that make memories and edges have got, so that they redo nothing.

ALTER TABLE memories
    ADD COLUMN associated_revision integer,   -- the text that links were last looked for
    ADD COLUMN unlinked_at timestamptz;       -- when it was flagged, for having none

-- Each is the session's last_event_at as of then.
ALTER TABLE sessions
    ADD COLUMN examined_until timestamptz,
    ADD COLUMN synced_until timestamptz;
