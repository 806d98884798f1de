-- What the lifecycle knows of a memory's use.

ALTER TABLE memories
    ADD COLUMN heat          double precision NOT NULL DEFAULT 0,  -- recent uses, as of last_used_at
    ADD COLUMN first_used_at timestamptz,
    ADD COLUMN refreshed_at  timestamptz,   -- when it last proved useful; says nothing of its truth
    ADD COLUMN placed_at     timestamptz;   -- when a caller chose its tier
