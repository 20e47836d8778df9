"""The errors that users see. Each message is one line that names the cause and the fix."""


class SilklineError(Exception):
    """The work could not be done. Commands exit with status 1."""


class UsageError(SilklineError, ValueError):
    """An argument or a setting is wrong. Commands exit with status 2."""


class ArgumentTypeError(UsageError, TypeError):
    """An argument of an `Engine` method has the wrong type."""


class NotFoundError(SilklineError):
    """The project or page that was asked for does not exist."""


class SignInError(SilklineError):
    """An account is needed, or the name, password or token is wrong."""


class ForbiddenError(SilklineError):
    """This account may not do that."""


class ProviderError(SilklineError):
    """The provider of single sign-on cannot be reached, refuses, or gives an answer that cannot be trusted."""


class TooManyAttemptsError(SilklineError):
    pass


class SearchTooCostlyError(SilklineError):
    """A search was stopped for the time or the memory that it takes."""


class ClusterUnavailableError(SilklineError):
    """OpenSearch cannot be reached, refuses, or lacks a project's index."""


class ClusterBehindError(ClusterUnavailableError):
    """OpenSearch has yet to be sent any of a project's pages."""


class DatabaseUnavailableError(SilklineError):
    """PostgreSQL cannot be reached, or the connection broke."""


class DatabaseBusyError(DatabaseUnavailableError):
    """PostgreSQL is starting, or has no connection to spare. Trying again soon should work."""


class DiskFullError(DatabaseUnavailableError):
    pass
