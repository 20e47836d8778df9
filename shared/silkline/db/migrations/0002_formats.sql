-- The versions are those of the index in model/stored_formats.py.
ALTER TABLE segments
    ADD format smallint NOT NULL DEFAULT 1, -- in which the segment is written
    ADD versions bytea, -- by which each document was analysed; null in format 1
    ADD oldest_version smallint NOT NULL DEFAULT 1; -- no live document's is lower
ALTER TABLE segments ALTER format DROP DEFAULT, ALTER oldest_version DROP DEFAULT;

-- A step of a project's upkeep that has failed since it last succeeded, or that is under way on Lambda.
CREATE TABLE setbacks (
    project_id int NOT NULL REFERENCES projects ON DELETE CASCADE,
    step text NOT NULL,
    failures int NOT NULL DEFAULT 0,
    reason text,
    due_at timestamptz NOT NULL,
    server_started_at timestamptz, -- set while an attempt has not been heard from
    PRIMARY KEY (project_id, step)
);

-- Release 0.1.0 looks for newer data only when it starts, so the database stops one that is already running.
CREATE FUNCTION silkline_refuse_first_release() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE 'this data was written by a newer Silkline: upgrade Silkline to open it';
END $$;

-- Nor did that release mark its objects as db/catalogue.py does.
DO $$
DECLARE
    own regclass;
    serial regclass;
BEGIN
    FOREACH own IN ARRAY '{users, tokens, attempts, folders, favourites, filings, projects, events, sources, exports,
        ad_list, credentials, removals, crawls, urls, visits, hosts, crawl_origins, workers, leases, tasks, wakeups,
        dead_letters, bodies, pages, index_queue, manifests, segments, segment_parts}'::regclass[]
    LOOP
        EXECUTE format('COMMENT ON TABLE %s IS ''Silkline''', own);
        FOR serial IN SELECT objid FROM pg_depend JOIN pg_sequence ON seqrelid = objid
                      WHERE classid = 'pg_class'::regclass AND refobjid = own
        LOOP
            EXECUTE format('COMMENT ON SEQUENCE %s IS ''Silkline''', serial);
        END LOOP;
        EXECUTE format(
            'CREATE TRIGGER refuse_first_release BEFORE INSERT OR UPDATE OR DELETE ON %s
             WHEN (current_setting(''silkline.checks_versions'', true) IS NULL
                   AND current_setting(''application_name'') = ''silkline'')
             EXECUTE FUNCTION silkline_refuse_first_release()', own);
    END LOOP;
END $$;
