-- A project's indexes in OpenSearch. Without a live one, its searches go to the embedded index.
CREATE TABLE cluster_indexes (
    id serial PRIMARY KEY,
    project_id int NOT NULL, -- no reference, since a dropped one stays until the cluster has deleted it
    role text NOT NULL DEFAULT 'filling' CHECK (role IN ('filling', 'live', 'dropped')),
    is_leaving bool NOT NULL DEFAULT false, -- the embedded index is being filled to take over
    key text NOT NULL DEFAULT replace(gen_random_uuid()::text, '-', ''), -- in its name, so that no two collide
    has_knn bool, -- null until the cluster has made it
    filled_at bigint, -- the change with which a filling one became complete
    documents bigint NOT NULL DEFAULT 0, -- that the cluster holds
    tally jsonb NOT NULL DEFAULT '{}', -- of its rows' lengths, languages and groups
    problem text, -- why the cluster is behind
    retry_at timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX cluster_indexes_by_project ON cluster_indexes (project_id, role) WHERE role <> 'dropped';

CREATE SEQUENCE cluster_changes;

-- What the cluster is to hold for each URL. Its document is made from this row alone, with the facets and vectors.
CREATE TABLE cluster_pages (
    index_id int NOT NULL,
    url_key bigint NOT NULL,
    page_id bigint, -- null once the page is removed, until the cluster knows
    words bytea,
    lengths int[],
    language text,
    locale bigint,
    deference bigint,
    prints bytea, -- by which its duplicates, translations and series are found
    links bytea, -- its anchor text, analysed
    links_key bigint NOT NULL DEFAULT 0,
    links_length int NOT NULL DEFAULT 0,
    copy_key bigint, -- shared with its duplicates, if it has any
    fold_key bigint, -- likewise, and with its translations
    in_series bool NOT NULL DEFAULT false,
    due bigint DEFAULT nextval('cluster_changes'), -- the change that the cluster has yet to take, and its version there
    is_sent bool NOT NULL DEFAULT false, -- the cluster holds some version of it
    refusal text, -- why the cluster would not take it
    PRIMARY KEY (index_id, url_key)
);
ALTER TABLE cluster_pages SET (toast_tuple_target = 512), ALTER words SET STORAGE EXTERNAL,
    ALTER words SET STATISTICS 0, ALTER links SET STATISTICS 0, ALTER prints SET STATISTICS 0;
CREATE INDEX cluster_pages_by_page ON cluster_pages (page_id);
CREATE INDEX cluster_pages_due ON cluster_pages (index_id, due) WHERE due IS NOT NULL;
CREATE INDEX cluster_pages_copies ON cluster_pages (copy_key) WHERE copy_key IS NOT NULL;
CREATE INDEX cluster_pages_refused ON cluster_pages (index_id) WHERE refusal IS NOT NULL;

-- The commonest words, for suggestions and spelling, in a few parts.
CREATE TABLE cluster_lexicons (
    id bigserial PRIMARY KEY,
    index_id int NOT NULL REFERENCES cluster_indexes ON DELETE CASCADE,
    data bytea NOT NULL
);
ALTER TABLE cluster_lexicons ALTER data SET STORAGE EXTERNAL, ALTER data SET STATISTICS 0;
CREATE INDEX cluster_lexicons_by_index ON cluster_lexicons (index_id);
