-- How far a project's pages are embedded. Only the holder of its embedding lock writes here.
CREATE TABLE vector_sets (
    project_id int PRIMARY KEY REFERENCES projects ON DELETE CASCADE,
    model_name text NOT NULL, -- as [search] model gave it
    model text NOT NULL, -- its identity; empty until it has been loaded
    generation bigint NOT NULL, -- rises with each batch of vectors
    pages_left int NOT NULL,
    counted_at bigint NOT NULL, -- the generation of the index for which pages_left holds
    last_page_id bigint NOT NULL, -- the next batch begins after it
    problem text,
    retry_at timestamptz NOT NULL DEFAULT '-infinity'
);

-- A row outlasts its version of the page, so that the next need embed only the passages that changed.
CREATE TABLE vectors (
    project_id int NOT NULL REFERENCES projects ON DELETE CASCADE,
    url text COLLATE "C" NOT NULL,
    page_id bigint NOT NULL UNIQUE,
    model text NOT NULL,
    generation bigint NOT NULL,
    text_key bigint NOT NULL, -- equal for pages whose passages are
    passages bytea NOT NULL,
    signs bytea NOT NULL, -- a bit for each component
    components bytea NOT NULL, -- a byte for each
    PRIMARY KEY (project_id, url)
);
ALTER TABLE vectors ALTER passages SET STATISTICS 0, ALTER signs SET STATISTICS 0, ALTER components SET STATISTICS 0,
    ALTER components SET STORAGE EXTERNAL;
CREATE INDEX vectors_by_generation ON vectors (project_id, generation);
CREATE INDEX vectors_by_text ON vectors (project_id, text_key);

ALTER TABLE segments ADD standing bytea; -- more doc values; null in format 1
ALTER TABLE segments ALTER standing SET STORAGE EXTERNAL;
