"""The other engines of the search benchmark. Each stems English, wants all words, and gives ten snippets."""

from contextlib import ExitStack
from pathlib import Path

from silkline.db.bulk import copy_rows


class Tantivy:
    def __init__(self, pages, folder):
        import tantivy

        self._tantivy = tantivy
        builder = tantivy.SchemaBuilder()
        builder.add_text_field("url", stored=True, tokenizer_name="raw", index_option="basic")
        for name in ("title", "body"):
            builder.add_text_field(name, stored=True, tokenizer_name="en_stem")
        self._schema = builder.build()
        self._index = tantivy.Index(self._schema, folder)
        writer = self._index.writer(1 << 30, 1)  # one segment, which is its best case
        for url, title, text in pages:
            writer.add_document(tantivy.Document(url=url, title=title, body=text))
        writer.commit()
        writer.wait_merging_threads()
        self._index.reload()
        self._searcher = self._index.searcher()
        files = (path for path in Path(folder).iterdir() if path.suffix != ".store")  # the text is no part of an index
        self.megabytes = round(sum(path.stat().st_size for path in files) / 1e6, 1)

    def search(self, text):
        try:
            query = self._index.parse_query(text, ["title", "body"], conjunction_by_default=True)
        except ValueError:  # its tokeniser has left nothing of the query
            return []
        hits = self._searcher.search(query, 10).hits
        snippets = self._tantivy.SnippetGenerator.create(self._searcher, query, self._schema, "body")
        documents = (self._searcher.doc(address) for _, address in hits)
        return [(own["url"], own["title"], snippets.snippet_from_doc(own).to_html()) for own in documents]


class TextSearch:
    """PostgreSQL's tsvector with a GIN index, ts_rank, and ts_headline on the ten best alone."""

    def __init__(self, pages, database):
        self._open = ExitStack()
        self._cursor = cursor = self._open.enter_context(database.session())
        cursor.execute(
            """RESET ALL; SET client_min_messages = error; SET temp_buffers = '1GB';
               CREATE TEMP TABLE peer (url text, title text, body text, words tsvector GENERATED ALWAYS AS (
                   setweight(to_tsvector('english', title), 'A')
                   || to_tsvector('english', left(body, 500000))) STORED)"""
        )
        copy_rows(cursor, "peer", "url text, title text, body text", pages)
        cursor.execute("CREATE INDEX ON peer USING gin (words); ANALYZE peer")

    def search(self, text):
        self._cursor.execute(
            """SELECT url, title, ts_headline('english', body, query) FROM (
                   SELECT url, title, body, query FROM peer, plainto_tsquery('english', %s) AS query
                   WHERE words @@ query ORDER BY ts_rank(words, query) DESC LIMIT 10) AS best""",
            (text,),
        )
        return self._cursor.fetchall()

    def close(self):
        self._open.close()
