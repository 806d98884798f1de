-- What the files of a memory held when it was stored, and what they hold now.

-- Both are copied from baselines, so that no read has to join.
ALTER TABLE memories ADD stale text, ADD commit text;
CREATE INDEX memories_with_files ON memories (project_id, affirmed_at)
    WHERE files <> '{}' AND kind NOT IN ('conversation', 'trajectory', 'episode');

-- The last report of each file from each worktree.
CREATE TABLE file_states (
    project_id integer NOT NULL REFERENCES projects,
    path       text COLLATE "C" NOT NULL,
    worktree   text COLLATE "C" NOT NULL,
    hash       text,                  -- null if the file is missing
    commit     text,
    seen_at    timestamptz NOT NULL,
    PRIMARY KEY (project_id, path, worktree)
) WITH (fillfactor = 50);

CREATE TABLE baselines (
    memory_key bigint NOT NULL REFERENCES memories ON DELETE CASCADE,
    path       text COLLATE "C" NOT NULL,
    project_id integer NOT NULL REFERENCES projects,
    taken_at   timestamptz NOT NULL,
    hash       text,                  -- null until the file is seen
    commit     text,
    worktree   text,                  -- whose hash it is
    witnesses  text[] NOT NULL,       -- the worktrees in which other content is a change
    change     text,                  -- null, changed or deleted
    PRIMARY KEY (memory_key, path)
);
CREATE INDEX baselines_by_path ON baselines (path, project_id);
