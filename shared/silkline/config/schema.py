"""Every setting, with its default and its reader. docs/settings.md describes them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import platformdirs

from silkline.config import values
from silkline.errors import UsageError
from silkline.model import rules
from silkline.model.options import MAX_LIMIT, RANKS, Rank
from silkline.util.cleaning import clean_text
from silkline.version import VERSION

T = TypeVar("T")
_MEGABYTE = 1 << 20
_port = values.whole(1, 65535)


def _setting(default: T, read: Callable[[str], object] = str, *, secret: bool = False) -> T:
    return field(default=default, repr=not secret, metadata={"read": read, "secret": secret})


@dataclass(frozen=True)
class DatabaseSettings:
    host: str = _setting("")
    replica: str = _setting("")
    port: int = _setting(5432, _port)
    name: str = _setting("silkline")
    user: str = _setting("")
    password: str = _setting("", secret=True)
    sslmode: str = _setting(
        "prefer", values.choice("disable", "allow", "prefer", "require", "verify-ca", "verify-full")
    )
    ca_file: Path | None = _setting(None, Path)
    programs: Path | None = _setting(None, Path)


@dataclass(frozen=True)
class StorageSettings:
    data_dir: Path | None = _setting(None, Path)
    key: str = _setting("", secret=True)

    @property
    def folder(self) -> Path:
        return self.data_dir or platformdirs.user_data_path("silkline")


@dataclass(frozen=True)
class CrawlerSettings:
    start_url: tuple[str, ...] = _setting((), values.web_addresses)
    depth: int | None = _setting(None, values.depth)
    scope: rules.Scope = _setting("host", values.choice(*rules.SCOPES))
    include: tuple[str, ...] = _setting((), values.lines)
    exclude: tuple[str, ...] = _setting((), values.lines)
    delay: float = _setting(0.25, values.seconds(0, rules.MAX_DELAY))
    max_pages: int = _setting(100_000, values.whole(1))
    processes: int | None = _setting(None, values.whole(1, 256))
    threads: int = _setting(100, values.whole(1, 1000))
    user_agent: str = _setting(f"Silkline/{VERSION} (self-hosted search crawler)", values.header)
    allow_private: tuple[str, ...] = _setting((), values.hosts_or_networks)
    cache_age: float = _setting(86_400.0, values.duration)
    keep: str = _setting("", values.selector)
    drop: str = _setting("", values.selector)
    ca_file: Path | None = _setting(None, Path)
    proxies: tuple[str, ...] = _setting((), values.proxies, secret=True)
    auth: str = _setting("", secret=True)
    headers: tuple[str, ...] = _setting((), values.one_to_a_line, secret=True)
    cookies: str = _setting("", secret=True)
    ad_list: Path | str | None = _setting(None, values.path_or_address)
    browser: str = _setting("")
    browser_url: str = _setting("", values.browser_address, secret=True)
    browser_pages: int = _setting(2, values.whole(1, 64))
    scan_languages: str = _setting(
        "", values.like(r"[\w/]+(\+[\w/]+)*", "Tesseract's languages, like eng+deu, or none")
    )


@dataclass(frozen=True)
class LimitSettings:
    fetch_seconds: float = _setting(30.0, values.seconds(0.1, 600))
    page_bytes: int = _setting(16 * _MEGABYTE, values.whole(1, 256 * _MEGABYTE))
    sitemap_bytes: int = _setting(50 * _MEGABYTE, values.whole(1, 256 * _MEGABYTE))
    url_length: int = _setting(2048, values.whole(20, 2048))
    links: int = _setting(50_000, values.whole(1))
    nesting: int = _setting(2000, values.whole(10))
    redirects: int = _setting(10, values.whole(0, 100))
    parse_seconds: float = _setting(20.0, values.seconds(0.1, 600))
    parse_bytes: int = _setting(768 * _MEGABYTE, values.whole(64 * _MEGABYTE))
    render_seconds: float = _setting(30.0, values.seconds(1, 600))
    render_bytes: int = _setting(1024 * _MEGABYTE, values.whole(128 * _MEGABYTE, 1 << 40))
    search_seconds: float = _setting(2.0, values.seconds(0.01, 600))
    query_clauses: int = _setting(1024, values.whole(1, 100_000))


@dataclass(frozen=True)
class ServerSettings:
    host: str = _setting("127.0.0.1")
    port: int = _setting(8080, values.whole(0, 65535))
    processes: int | None = _setting(None, values.whole(1, 256))
    public_url: str = _setting("", values.folder_address)
    trusted_proxies: tuple[str, ...] = _setting((), values.networks)
    allowed_origins: tuple[str, ...] = _setting((), values.origins)
    name: str = _setting("Silkline", values.like(r"[^\x00-\x1f]{1,60}", "one line of at most 60 characters"))
    logo: Path | str | None = _setting(None, values.path_or_address)
    accent: str = _setting("", values.colour)


@dataclass(frozen=True)
class SearchSettings:
    rank: Rank = _setting("auto", values.choice(*RANKS))
    model: Path | str | None = _setting("Xenova/all-MiniLM-L6-v2", values.model)
    results: int = _setting(10, values.whole(1, MAX_LIMIT))
    backend: str = _setting("embedded", values.choice("embedded", "opensearch"))


@dataclass(frozen=True)
class OpenSearchSettings:
    url: tuple[str, ...] = _setting((), values.nodes, secret=True)  # it may hold a password
    user: str = _setting("")
    password: str = _setting("", secret=True)
    region: str = _setting("", values.like(r"[a-z]{2}(-[a-z]+)+-\d", "a region like eu-west-1"))
    ca_file: Path | None = _setting(None, Path)
    prefix: str = _setting("silkline", values.like(r"[a-z][a-z0-9_-]{0,60}", "small letters, digits, _ or -"))
    shards: int = _setting(1, values.whole(1, 1024))
    replicas: int = _setting(1, values.whole(0, 16))


@dataclass(frozen=True)
class InsightSettings:
    days: int = _setting(90, values.whole(0, 3653))


@dataclass(frozen=True)
class SeedSettings:
    brave_key: str = _setting("", secret=True)
    brave_url: str = _setting("", values.folder_address)
    searxng_url: str = _setting("", values.folder_address)


@dataclass(frozen=True)
class AccountSettings:
    public_search: bool = _setting(True, values.yes_or_no)
    registration: bool = _setting(False, values.yes_or_no)
    page_quota: int = _setting(500_000, values.whole(1))
    log_days: int = _setting(365, values.whole(1, 3653))


@dataclass(frozen=True)
class OidcSettings:
    issuer: str = _setting("", values.issuer)
    client_id: str = _setting("")
    client_secret: str = _setting("", secret=True)
    name: str = _setting("single sign-on")
    scopes: tuple[str, ...] = _setting((), values.names)
    groups_claim: str = _setting("groups")
    admin_group: str = _setting("", clean_text)
    allowed_groups: tuple[str, ...] = _setting((), values.phrases)
    allowed_domains: tuple[str, ...] = _setting((), values.mail_domains)
    trusted_audiences: tuple[str, ...] = _setting((), values.phrases)
    session_hours: int = _setting(12, values.whole(1, 720))
    passwords: bool = _setting(True, values.yes_or_no)
    ca_file: Path | None = _setting(None, Path)


@dataclass(frozen=True)
class MailSettings:
    host: str = _setting("")
    port: int = _setting(587, _port)
    user: str = _setting("")
    password: str = _setting("", secret=True)
    sender: str = _setting("", values.like(r"[^@\n]+@[^@\s]+", "a mail address"))


@dataclass(frozen=True)
class AwsSettings:
    stack: str = _setting(
        "silkline", values.like(r"[a-z][a-z0-9-]{0,22}[a-z0-9]", "2 to 24 small letters, digits or -")
    )
    region: str = _setting("")
    python: str = _setting("", values.like(r"3\.\d\d", "a version like 3.13"))
    database_secret: str = _setting("", values.like(r"arn:[\w-]+:secretsmanager:\S+", "a secret's full ARN"))
    opensearch_domain: str = _setting("", values.like(r"arn:[\w-]+:es:[\w-]+:\d+:domain/[\w-]+", "a domain's ARN"))
    subnets: tuple[str, ...] = _setting((), values.names)
    security_groups: tuple[str, ...] = _setting((), values.names)
    database: str = _setting("", values.choice("pausing", "always-on"))
    nat: str = _setting("", values.choice("instance", "gateway"))
    database_capacity: int = _setting(4, values.whole(1, 256))
    backup_days: int = _setting(7, values.whole(1, 35))
    database_class: str = _setting("db.t4g.micro")
    multi_az: bool = _setting(False, values.yes_or_no)
    connections: int = _setting(70, values.whole(15, 5000))
    crawl_concurrency: int = _setting(10, values.whole(2, 1000))
    api_rate: int = _setting(50, values.whole(1, 10_000))
    log_days: int = _setting(30, values.whole(1, 3653))
    domain: str = _setting("", values.like(r"[a-z0-9.-]+", "a host name like search.example.org"))
    certificate: str = _setting("", values.like(r"arn:[\w-]+:acm:\S+", "a certificate's ARN"))
    alarm_email: str = _setting("", values.like(r"[^@\s]+@[^@\s]+", "a mail address"))
    monthly_budget: int | None = _setting(None, values.whole(1))


@dataclass(frozen=True)
class Settings:
    """All settings. Each field is a section of config.ini, and its fields are the keys."""

    database: DatabaseSettings = field(default_factory=DatabaseSettings)
    storage: StorageSettings = field(default_factory=StorageSettings)
    crawler: CrawlerSettings = field(default_factory=CrawlerSettings)
    limits: LimitSettings = field(default_factory=LimitSettings)
    server: ServerSettings = field(default_factory=ServerSettings)
    search: SearchSettings = field(default_factory=SearchSettings)
    opensearch: OpenSearchSettings = field(default_factory=OpenSearchSettings)
    insights: InsightSettings = field(default_factory=InsightSettings)
    seeds: SeedSettings = field(default_factory=SeedSettings)
    accounts: AccountSettings = field(default_factory=AccountSettings)
    oidc: OidcSettings = field(default_factory=OidcSettings)
    mail: MailSettings = field(default_factory=MailSettings)
    aws: AwsSettings = field(default_factory=AwsSettings)

    def check(self) -> None:
        """Call it once they are all there. A function's secret ones come last."""
        if self.search.backend == "opensearch" and not self.opensearch.url:
            raise UsageError("[search] backend is opensearch: set [opensearch] url too")
