"""The errors that users see. Each carries one line that names the cause and, where there is one, the remedy."""


class NeurofcError(Exception):
    """Base of every error that neurofc raises on purpose."""


class InputError(NeurofcError, ValueError):
    """A file, an option or an installation that cannot be used."""


class ExportError(NeurofcError):
    """A network that the target could not run as it was trained."""


class LavaError(NeurofcError):
    """A failure inside Lava. The child's traceback is attached as a note."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)
