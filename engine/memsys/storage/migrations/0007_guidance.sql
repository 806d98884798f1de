-- The inbox, and the indexes that let a brief read only what it shows.

CREATE TABLE proposals (
    id          uuid PRIMARY KEY,
    project_id  integer NOT NULL REFERENCES projects,
    kind        text COLLATE "C" NOT NULL,
    digest      bytea NOT NULL,      -- the same for every proposal of the same change
    change      jsonb,               -- what its kind needs to carry it out; null once erased
    reason      text NOT NULL,
    evidence    text[] NOT NULL,     -- references such as event:17, never text
    memory_key  bigint REFERENCES memories ON DELETE CASCADE,   -- the one that has its text
    other_keys  bigint[] NOT NULL,   -- further memories that it would change
    sensitivity sensitivity NOT NULL,
    author      text NOT NULL,
    created_at  timestamptz NOT NULL,
    status      text NOT NULL DEFAULT 'pending',
    decided_by  text,
    decided_at  timestamptz,
    run_id      uuid                 -- of the decision, in the journal
);
CREATE INDEX proposals_by_status ON proposals (status, project_id, created_at);
CREATE INDEX proposals_by_digest ON proposals (digest, project_id);
CREATE INDEX proposals_by_memory ON proposals (memory_key) WHERE memory_key IS NOT NULL;
CREATE INDEX proposals_to_erase ON proposals (decided_at)
    WHERE status = 'rejected' AND change IS NOT NULL;

-- Covers the counts by kind and domain, which then read no memory.
CREATE INDEX memories_known ON memories (project_id, kind, affirmed_at)
    INCLUDE (domain, sensitivity, expires_at, pinned, importance, origin)
    WHERE kind NOT IN ('conversation', 'trajectory')
        AND forgotten_at IS NULL AND valid_to IS NULL AND lifecycle <> 'archived';
CREATE INDEX memories_pinned ON memories (project_id, affirmed_at) WHERE pinned;
CREATE INDEX memories_core ON memories (project_id, affirmed_at) WHERE importance = 5;
CREATE INDEX memories_open ON memories (project_id, affirmed_at) WHERE tags @> '{open-issue}';
CREATE INDEX memories_summaries ON memories (project_id, affirmed_at)
    WHERE tags @> '{session-summary}';
CREATE INDEX memories_contexts ON memories (project_id)
    WHERE tags @> '{product-context}' OR tags @> '{active-context}';
