-- Removal needs evidence: staged changes, the brake, and the way back.

ALTER TABLE crawls
    ADD holds jsonb NOT NULL DEFAULT '[]', -- what the brake said of each source
    ADD notes jsonb NOT NULL DEFAULT '[]'; -- sentences for the summary

-- One change that a crawl makes to one URL, with the version that is not the current one: the new version while the
-- change is staged, and the former one once it is made. `filetype` is null if there is no such version.
CREATE TABLE page_changes (
    crawl_id int NOT NULL REFERENCES crawls ON DELETE CASCADE,
    is_staged bool NOT NULL,
    url text COLLATE "C" NOT NULL,
    is_loss bool NOT NULL DEFAULT false, -- it took the page or its text away, so it is kept for longer
    answer jsonb, -- of a staged version: what its row in `urls` will say
    body_hash bytea,
    content_type text,
    robots_header text,
    selectors text,
    body bytea,
    filetype text,
    withheld text,
    title text,
    description text,
    language text,
    day date,
    text bytea,
    frame_ends int[],
    links bytea,
    fetched_at timestamptz,
    words bytea, -- of a staged version
    PRIMARY KEY (crawl_id, is_staged, url)
);
ALTER TABLE page_changes ALTER body SET STORAGE EXTERNAL, ALTER text SET STORAGE EXTERNAL,
    ALTER links SET STORAGE EXTERNAL, ALTER words SET STORAGE EXTERNAL;
CREATE INDEX page_changes_by_url ON page_changes USING hash (url);

-- The changes that the brake holds.
CREATE TABLE held_changes (
    project_id int NOT NULL REFERENCES projects ON DELETE CASCADE,
    url text COLLATE "C" NOT NULL,
    source text NOT NULL,
    finding text NOT NULL,
    first_crawl_id int NOT NULL, -- the first of the crawls that have found the same
    crawl_id int NOT NULL,
    is_allowed bool NOT NULL DEFAULT false,
    PRIMARY KEY (project_id, url)
);
