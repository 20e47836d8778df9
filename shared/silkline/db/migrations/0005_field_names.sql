-- Columns take the words that the code uses.
ALTER TABLE urls RENAME level TO depth;
ALTER TABLE urls RENAME promise TO priority;
ALTER TABLE visits RENAME level TO depth;
ALTER TABLE crawl_origins RENAME level TO depth;
ALTER TABLE crawl_origins RENAME promise TO priority;
ALTER TABLE crawls RENAME levels TO depths;
ALTER TABLE projects RENAME brief TO settings;
ALTER TABLE projects RENAME doomed TO is_deleted;
ALTER TABLE exports RENAME wishes TO options;
ALTER TABLE segments RENAME likeness TO fingerprints;
ALTER TABLE segments RENAME labels TO facet_table;
ALTER TABLE segments RENAME directory TO term_index;
