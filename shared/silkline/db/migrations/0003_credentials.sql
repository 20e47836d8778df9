-- `headers` is now a JSON string, which is encrypted. An object is clear text that awaits the key, and {} says that the
-- project once had credentials for the origin.
ALTER TABLE credentials
    DROP CONSTRAINT credentials_pkey,
    ADD downloader_id int, -- null for the project's crawls; else the account (0 is the operator) whose downloads they serve
    ADD shared_with_owner bool NOT NULL DEFAULT false, -- an ordinary account may read what they fetch
    ADD CONSTRAINT credentials_one_purpose UNIQUE NULLS NOT DISTINCT (project_id, origin, downloader_id);
CREATE INDEX credentials_by_origin ON credentials (origin);

ALTER TABLE projects
    ADD published_at timestamptz, -- when someone last published it by hand
    ADD provisional bool NOT NULL DEFAULT false; -- only a download has named it so far

-- Until now a download used its home's credentials, and saved its own there.
INSERT INTO credentials (project_id, origin, headers, saved_at)
    SELECT id, origin, headers, saved_at FROM projects JOIN credentials ON project_id = home_id;
UPDATE credentials SET downloader_id = 0 FROM projects
    WHERE id = project_id AND home_id IS NULL AND NOT (signed_in AND EXISTS (
        SELECT FROM sources
        WHERE sources.project_id = projects.id
          AND (starts_with(url, credentials.origin || '/')
               OR starts_with(url, replace(credentials.origin, 'http://', 'https://') || '/'))));
UPDATE credentials SET shared_with_owner = true
    WHERE downloader_id IS NULL
      AND project_id IN (SELECT projects.id FROM projects JOIN users ON users.id = owner_id WHERE NOT is_admin);

-- A crawl may have used a download's credentials, and nobody chose to publish what it got.
WITH used AS (
    INSERT INTO credentials (project_id, origin, headers)
    SELECT project_id, origin, '{}' FROM credentials AS given
    WHERE downloader_id = 0 AND headers <> '{}' AND EXISTS (
        SELECT FROM urls JOIN pages USING (project_id, url)
        WHERE project_id = given.project_id AND NOT shareable AND checked_at >= given.saved_at
          AND urls.origin IN (given.origin, replace(given.origin, 'http://', 'https://')))
    RETURNING project_id, origin
), noted AS (
    INSERT INTO events (project_id, author, text)
    SELECT id, 'Silkline', 'made it private, since it has pages that were fetched with credentials for ' || origin
    FROM used JOIN projects ON id = project_id WHERE published
)
UPDATE projects SET published = false, signed_in = true WHERE id IN (SELECT project_id FROM used);
DELETE FROM credentials WHERE downloader_id = 0 AND headers = '{}';
