"""Every error meant for users. A message names the cause, the place and the remedy."""


class XDomainError(Exception):
    """Base of every error meant for users."""

    def _render_traceback_(self) -> list[str]:
        """A notebook shows the message alone, as the command line does."""
        return [f"{type(self).__name__}: {self}"]


class SettingsError(XDomainError, ValueError):
    """An argument, flag or setting cannot be used."""


class InputError(XDomainError, ValueError):
    """An input file, text or array cannot be used."""


class StoreError(XDomainError):
    """A study cannot be opened, read or written."""


class DamagedStoreError(StoreError):
    """A stored object is missing or differs from what was written."""


class NotBuiltError(XDomainError):
    """The study lacks the part that the question needs."""


class UnknownNameError(XDomainError, LookupError):
    """The study has no such term, domain or article."""


class ClusterError(XDomainError):
    """The Dask cluster cannot be reached, or cannot run the job."""


class XDomainWarning(UserWarning):
    """The work went on, but the user should know something about it."""
