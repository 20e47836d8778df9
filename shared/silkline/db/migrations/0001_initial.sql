-- Accounts

CREATE TABLE users (
    id serial PRIMARY KEY,
    name text NOT NULL UNIQUE, -- case-folded
    nickname text NOT NULL,
    email text NOT NULL,
    is_admin bool NOT NULL,
    page_quota int, -- null for the setting
    password_hash text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE tokens (
    id serial PRIMARY KEY,
    hash bytea NOT NULL UNIQUE,
    kind text NOT NULL CHECK (kind IN ('session', 'api', 'reset', 'setup')),
    user_id int REFERENCES users ON DELETE CASCADE,
    label text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz,
    CHECK ((user_id IS NULL) = (kind = 'setup'))
);
CREATE INDEX tokens_by_user ON tokens (user_id);

CREATE TABLE attempts (
    key bytea PRIMARY KEY,
    count int NOT NULL,
    since timestamptz NOT NULL
);
CREATE INDEX attempts_by_age ON attempts (since);

CREATE TABLE folders (
    id serial PRIMARY KEY,
    user_id int NOT NULL REFERENCES users ON DELETE CASCADE,
    name text NOT NULL,
    UNIQUE (user_id, name)
);

CREATE TABLE favourites (
    id serial PRIMARY KEY,
    user_id int NOT NULL REFERENCES users ON DELETE CASCADE,
    url text NOT NULL,
    title text NOT NULL,
    note text NOT NULL,
    saved_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (user_id, url)
);

CREATE TABLE filings (
    favourite_id int NOT NULL REFERENCES favourites ON DELETE CASCADE,
    folder_id int NOT NULL REFERENCES folders ON DELETE CASCADE,
    PRIMARY KEY (favourite_id, folder_id)
);
CREATE INDEX filings_by_folder ON filings (folder_id);

-- Projects

CREATE TABLE projects (
    id serial PRIMARY KEY,
    name text NOT NULL UNIQUE, -- a hidden one's begins with ~
    home_id int REFERENCES projects, -- set for the hidden project that holds one download
    owner_id int REFERENCES users ON DELETE SET NULL, -- null for the operator's
    published bool NOT NULL DEFAULT true,
    signed_in bool NOT NULL DEFAULT false, -- it has crawled with credentials
    keeps_history bool NOT NULL DEFAULT false,
    doomed bool NOT NULL DEFAULT false, -- deleted, and waiting for its storage to be freed
    brief jsonb NOT NULL DEFAULT '{}',
    next_run_at timestamptz,
    next_attempt_at timestamptz, -- set while a due run is being started, or after that failed
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX projects_by_owner ON projects (owner_id);

CREATE TABLE events (
    id serial PRIMARY KEY,
    project_id int NOT NULL REFERENCES projects ON DELETE CASCADE,
    at timestamptz NOT NULL DEFAULT now(),
    author text NOT NULL,
    text text NOT NULL
);
CREATE INDEX events_by_project ON events (project_id, id);

CREATE TABLE sources (
    id serial PRIMARY KEY,
    project_id int NOT NULL REFERENCES projects ON DELETE CASCADE,
    url text NOT NULL,
    rules jsonb NOT NULL,
    origin text NOT NULL, -- typed, a file's name, or a search
    trusted bool NOT NULL, -- given by the operator or an admin, so it may be a private address
    added_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (project_id, url)
);

CREATE TABLE exports (
    id text PRIMARY KEY DEFAULT gen_random_uuid(),
    project_id int NOT NULL REFERENCES projects ON DELETE CASCADE,
    file_name text NOT NULL,
    wishes jsonb NOT NULL,
    state text NOT NULL CHECK (state IN ('waiting', 'ready')),
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE ad_list (
    address text PRIMARY KEY,
    rules bytea NOT NULL,
    read_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE credentials (
    project_id int NOT NULL REFERENCES projects ON DELETE CASCADE,
    origin text NOT NULL,
    headers jsonb NOT NULL,
    saved_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (project_id, origin)
);

CREATE TABLE removals (
    project_id int NOT NULL REFERENCES projects ON DELETE CASCADE,
    url text NOT NULL,
    PRIMARY KEY (project_id, url)
);

-- The frontier. Tables with a row per URL or page name their project without a foreign key,
-- whose check would lock the project's row for every insert.

CREATE TABLE crawls (
    id serial PRIMARY KEY,
    project_id int NOT NULL REFERENCES projects ON DELETE CASCADE,
    number int NOT NULL, -- among its project's
    state text NOT NULL DEFAULT 'running'
        CHECK (state IN ('running', 'paused', 'closing', 'done', 'stopped')),
    plan jsonb NOT NULL,
    starts jsonb NOT NULL, -- start URL to the number of its rules in the plan
    max_pages int NOT NULL,
    detached bool NOT NULL,
    capped bool NOT NULL DEFAULT false,
    closing_steps int NOT NULL DEFAULT 0, -- done so far
    pending int NOT NULL DEFAULT 0,
    fetched int NOT NULL DEFAULT 0,
    added int NOT NULL DEFAULT 0,
    changed int NOT NULL DEFAULT 0,
    unchanged int NOT NULL DEFAULT 0,
    removed int NOT NULL DEFAULT 0,
    skipped int NOT NULL DEFAULT 0,
    failed int NOT NULL DEFAULT 0,
    rejected int NOT NULL DEFAULT 0,
    levels jsonb NOT NULL DEFAULT '{}', -- results at each level, if the plan caps them
    report jsonb,
    started_at timestamptz NOT NULL DEFAULT now(),
    finished_at timestamptz
);
CREATE UNIQUE INDEX crawls_one_open ON crawls (project_id) WHERE state IN ('running', 'paused', 'closing');
CREATE INDEX crawls_by_project ON crawls (project_id, id);

CREATE TABLE urls (
    id bigserial PRIMARY KEY,
    project_id int NOT NULL,
    url text COLLATE "C" NOT NULL,
    origin text COLLATE "C" NOT NULL,
    -- The latest crawl that reached the URL, and what it knows.
    crawl_id int NOT NULL,
    reach jsonb NOT NULL, -- lane to level; a start page is at level 1
    level int NOT NULL,
    promise smallint NOT NULL, -- how much its links say of the topic
    parent_id bigint,
    is_sitemap bool NOT NULL,
    hops smallint NOT NULL, -- redirects that led here
    state text NOT NULL DEFAULT 'queued'
        CHECK (state IN ('queued', 'fetched', 'redirected', 'skipped', 'failed')),
    attempts smallint NOT NULL DEFAULT 0,
    losses smallint NOT NULL DEFAULT 0, -- leases that died holding it
    failed_before bool NOT NULL DEFAULT false, -- in the crawl before
    due_at timestamptz NOT NULL DEFAULT '-infinity',
    -- The latest answer, from whichever crawl.
    status smallint,
    reason text,
    location text,
    etag text,
    last_modified text,
    checked_at timestamptz,
    seen_at timestamptz[] NOT NULL DEFAULT '{}', -- every time that it gave a page
    shareable bool NOT NULL DEFAULT false, -- fetched anonymously from a public address, obeying robots.txt
    UNIQUE (project_id, url)
);
CREATE INDEX urls_queued ON urls (crawl_id, origin, level, promise DESC, id) WHERE state = 'queued';
CREATE INDEX urls_cached ON urls USING hash (url) WHERE checked_at IS NOT NULL;

-- What `urls` said at the end of each earlier crawl of a project that keeps its history.
CREATE TABLE visits (
    crawl_id int NOT NULL,
    url text COLLATE "C" NOT NULL,
    level int NOT NULL,
    found_on text,
    state text NOT NULL,
    status smallint,
    reason text,
    location text,
    checked_at timestamptz,
    PRIMARY KEY (crawl_id, url)
);

-- Politeness holds across projects.
CREATE TABLE hosts (
    host text COLLATE "C" PRIMARY KEY,
    due_at timestamptz NOT NULL DEFAULT '-infinity',
    next_crawl_id int, -- one that found the host taken, and has the next turn
    next_until timestamptz NOT NULL DEFAULT '-infinity' -- unless it stops asking
);

CREATE TABLE crawl_origins (
    crawl_id int NOT NULL REFERENCES crawls ON DELETE CASCADE,
    origin text COLLATE "C" NOT NULL,
    host text COLLATE "C" NOT NULL,
    rules int NOT NULL, -- whose delay applies
    level int NOT NULL, -- of its shallowest waiting URL
    promise smallint NOT NULL, -- likewise
    due_at timestamptz, -- null while no URL waits outside a lease
    robots text,
    robots_at timestamptz,
    crawl_delay float8 NOT NULL DEFAULT 0,
    failures int NOT NULL DEFAULT 0, -- in a row
    PRIMARY KEY (crawl_id, origin)
);
CREATE INDEX crawl_origins_waiting ON crawl_origins (crawl_id, level, promise DESC, due_at)
    WHERE due_at IS NOT NULL;

CREATE TABLE workers (
    id serial PRIMARY KEY,
    machine text NOT NULL,
    pid int NOT NULL,
    pages bigint NOT NULL DEFAULT 0,
    pages_per_second float8 NOT NULL DEFAULT 0,
    started_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE leases (
    token text PRIMARY KEY DEFAULT gen_random_uuid(),
    crawl_id int NOT NULL REFERENCES crawls ON DELETE CASCADE,
    origin text COLLATE "C" NOT NULL,
    host text COLLATE "C" NOT NULL,
    url_ids bigint[] NOT NULL, -- those not yet settled
    delay float8 NOT NULL,
    exclusive bool NOT NULL,
    worker_id int, -- null when the batch travels by queue
    claimed bool NOT NULL DEFAULT false,
    expires_at timestamptz NOT NULL
);
CREATE INDEX leases_by_host ON leases (host);
CREATE UNIQUE INDEX leases_one_polite ON leases (host) WHERE exclusive;

CREATE TABLE tasks (
    id bigserial PRIMARY KEY,
    project_id int REFERENCES projects ON DELETE CASCADE,
    kind text NOT NULL,
    details jsonb NOT NULL,
    attempts int NOT NULL DEFAULT 0,
    due_at timestamptz NOT NULL DEFAULT '-infinity'
);

-- On AWS: the calls that are on their way, so that each is sent once.
CREATE TABLE wakeups (
    name text PRIMARY KEY,
    due_at timestamptz NOT NULL
);

CREATE TABLE dead_letters (
    message_id text PRIMARY KEY,
    reason text NOT NULL,
    at timestamptz NOT NULL DEFAULT now()
);

-- Pages. Every bytea below is compressed already, hence STORAGE EXTERNAL, and is never
-- searched, hence no statistics.

CREATE TABLE bodies (
    hash bytea PRIMARY KEY,
    data bytea NOT NULL
);
ALTER TABLE bodies ALTER data SET STORAGE EXTERNAL, ALTER data SET STATISTICS 0;

-- A row is one version of a page. A replaced one is retired, and unless kept goes once the index drops it.
CREATE TABLE pages (
    id bigserial PRIMARY KEY,
    project_id int NOT NULL,
    url text COLLATE "C" NOT NULL,
    body_hash bytea REFERENCES bodies,
    content_type text NOT NULL,
    robots_header text NOT NULL,
    selectors text NOT NULL,
    filetype text NOT NULL,
    withheld text, -- why it is not in the index
    title text NOT NULL,
    description text NOT NULL,
    language text NOT NULL,
    day date NOT NULL, -- of publication, else of the last change, else of the fetch
    text bytea NOT NULL,
    frame_ends int[] NOT NULL,
    links bytea NOT NULL,
    fetched_at timestamptz NOT NULL DEFAULT now(),
    retired_at timestamptz,
    kept bool NOT NULL DEFAULT false -- retired, and part of its project's history
);
ALTER TABLE pages ALTER text SET STORAGE EXTERNAL, ALTER links SET STORAGE EXTERNAL,
    ALTER text SET STATISTICS 0, ALTER links SET STATISTICS 0, ALTER frame_ends SET STATISTICS 0;
CREATE UNIQUE INDEX pages_current ON pages (project_id, url) WHERE retired_at IS NULL;
CREATE INDEX pages_kept ON pages (project_id, url) WHERE kept;
CREATE INDEX pages_by_project ON pages (project_id, id);
CREATE INDEX pages_by_body ON pages (body_hash);

-- The index

CREATE TABLE index_queue (
    id bigserial PRIMARY KEY,
    project_id int NOT NULL,
    drop_page_id bigint,
    add_page_id bigint,
    words bytea,
    CHECK ((add_page_id IS NULL) = (words IS NULL))
);
ALTER TABLE index_queue ALTER words SET STORAGE EXTERNAL, ALTER words SET STATISTICS 0;
CREATE INDEX index_queue_by_project ON index_queue (project_id, id);

CREATE TABLE manifests (
    project_id int PRIMARY KEY REFERENCES projects ON DELETE CASCADE,
    generation bigint NOT NULL,
    layout bytea -- of this generation, for a large index that has settled
);

CREATE TABLE segments (
    id bigserial PRIMARY KEY,
    project_id int NOT NULL REFERENCES projects ON DELETE CASCADE,
    holds_links bool NOT NULL,
    documents int NOT NULL,
    live_documents int NOT NULL,
    positions bigint NOT NULL,
    first_page_id bigint NOT NULL,
    last_page_id bigint NOT NULL,
    page_ids bytea NOT NULL,
    facts bytea NOT NULL,
    likeness bytea NOT NULL,
    labels bytea NOT NULL,
    directory bytea NOT NULL,
    deleted bytea NOT NULL DEFAULT '' -- a bit for each document; the only column that changes
);
ALTER TABLE segments ALTER page_ids SET STORAGE EXTERNAL, ALTER facts SET STORAGE EXTERNAL,
    ALTER likeness SET STORAGE EXTERNAL, ALTER directory SET STORAGE EXTERNAL;
CREATE INDEX segments_by_project ON segments (project_id);

-- Blocks of postings count up from 0, and pages of positions down from -1. The lexicon is the last int.
CREATE TABLE segment_parts (
    segment_id bigint NOT NULL,
    number int NOT NULL,
    data bytea NOT NULL,
    PRIMARY KEY (segment_id, number)
) WITH (toast_tuple_target = 8160);
ALTER TABLE segment_parts ALTER data SET STORAGE EXTERNAL, ALTER data SET STATISTICS 0;
