"""Scrapy's side of the crawl benchmark: follow links on the start hosts, save title and text."""

import sys
from urllib.parse import urlsplit

from scrapy import Spider
from scrapy.crawler import CrawlerProcess
from scrapy.http import HtmlResponse
from scrapy.linkextractors import IGNORED_EXTENSIONS

output, *starts = sys.argv[1:]
hosts = {urlsplit(url).netloc for url in starts}


def is_page(url):
    parts = urlsplit(url)
    return parts.netloc in hosts and parts.path.rpartition(".")[2] not in IGNORED_EXTENSIONS


class Sites(Spider):
    name = "sites"
    allowed_domains = tuple(urlsplit(url).hostname for url in starts)
    start_urls = starts
    seen = set()  # noqa: RUF012

    def parse(self, response):
        if not isinstance(response, HtmlResponse):
            return
        text = " ".join(response.xpath("//body//text()[not(parent::script or parent::style)]").getall())
        yield {"url": response.url, "title": response.css("title::text").get(), "text": text}
        # Half again as fast as LinkExtractor and the built-in duplicate filter.
        references = {href.partition("#")[0] for href in response.xpath("//a/@href").getall()}
        new = set(map(response.urljoin, references)) - self.seen
        self.seen |= new
        yield from response.follow_all(url for url in new if is_page(url))


process = CrawlerProcess(
    {
        "FEEDS": {output: {"format": "jsonlines"}},
        "CONCURRENT_REQUESTS": 32,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 8,
        "DOWNLOAD_DELAY": 0,
        "COOKIES_ENABLED": False,
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
        "HTTPPROXY_ENABLED": False,
        "LOG_LEVEL": "ERROR",
    }
)
process.crawl(Sites)
process.start()
