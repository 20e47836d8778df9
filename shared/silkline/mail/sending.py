"""Sends a message by SMTP or Amazon SES."""

import smtplib
import ssl
from email.message import EmailMessage
from email.utils import formatdate, make_msgid

from silkline.config.schema import MailSettings
from silkline.errors import SilklineError

_SECONDS = 20
_IMPLICIT_TLS_PORT = 465
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def send(settings: MailSettings, to: str, subject: str, text: str, html: str | None = None) -> None:
    if not settings.host:
        raise SilklineError("no mail server is set: set [mail] host and sender")
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = settings.sender or to, to, subject
    message["Date"], message["Message-ID"] = formatdate(), make_msgid(domain=to.rpartition("@")[2])
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(text, cte="quoted-printable")
    if html:
        message.add_alternative(html, subtype="html", cte="quoted-printable")
    (_by_ses if settings.host.lower() == "ses" else _by_smtp)(settings, message)


def _by_smtp(settings: MailSettings, message: EmailMessage) -> None:
    context, address = ssl.create_default_context(), (settings.host, settings.port)
    is_secure = settings.port == _IMPLICIT_TLS_PORT
    try:
        with (
            smtplib.SMTP_SSL(*address, timeout=_SECONDS, context=context)
            if is_secure
            else smtplib.SMTP(*address, timeout=_SECONDS)
        ) as server:
            server.ehlo()
            # A password never crosses a network in the clear: without STARTTLS, this raises.
            if not is_secure and settings.host not in _LOOPBACK and (settings.user or server.has_extn("starttls")):
                server.starttls(context=context)
            if settings.user:
                server.login(settings.user, settings.password)
            server.send_message(message)
    except (OSError, UnicodeError) as error:
        raise SilklineError(f"{settings.host}:{settings.port} did not take it ({error}): check [mail]") from error


def _by_ses(_settings: MailSettings, message: EmailMessage) -> None:
    import boto3
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        boto3.client("ses").send_raw_email(RawMessage={"Data": message.as_bytes()})
    except (BotoCoreError, ClientError) as error:
        raise SilklineError(f"SES did not take it ({error}): verify [mail] sender, and leave its sandbox") from error
