-- Since when each schedule is in force, so that a new or changed one has missed no turn.

ALTER TABLE installation ADD COLUMN schedules_since jsonb NOT NULL DEFAULT '{}';
