"""Why a request is turned down."""

from enum import Enum, auto

from humdex.errors import HumdexError


class Kind(Enum):
    """A family of reasons, named after its gRPC status code. The value is its HTTP status."""

    INVALID_ARGUMENT = 400
    UNAUTHENTICATED = 401
    PERMISSION_DENIED = 403
    NOT_FOUND = 404
    DEADLINE_EXCEEDED = 408
    RESOURCE_EXHAUSTED = 429
    INTERNAL = 500
    UNAVAILABLE = 503

    @property
    def http_status(self) -> int:
        return self.value


class Reason(Enum):
    """A stable name that callers can branch on. docs/api.md says what to do about each."""

    NO_PITCH_HEARD = auto()
    TOO_SHORT = auto()
    TOO_LONG = auto()
    TOO_LARGE = auto()
    UNDECODABLE = auto()
    BAD_NOTES = auto()
    NO_QUERY = auto()
    NOT_FINITE = auto()
    BAD_TEMPO = auto()
    TEMPO_REQUIRED = auto()
    UNKNOWN_METHOD = auto()
    UNKNOWN_COLUMN = auto()
    BAD_FIELD = auto()
    SONG_NOT_FOUND = auto()
    BAD_TOKEN = auto()
    FORBIDDEN_ORIGIN = auto()
    IDLE = auto()
    OVERLOADED = auto()
    TOO_MANY_STREAMS = auto()
    STOPPING = auto()
    INTERNAL = auto()

    @property
    def kind(self) -> Kind:
        return _KINDS.get(self, Kind.INVALID_ARGUMENT)


_KINDS = {
    Reason.SONG_NOT_FOUND: Kind.NOT_FOUND,
    Reason.BAD_TOKEN: Kind.UNAUTHENTICATED,
    Reason.FORBIDDEN_ORIGIN: Kind.PERMISSION_DENIED,
    Reason.IDLE: Kind.DEADLINE_EXCEEDED,
    Reason.OVERLOADED: Kind.RESOURCE_EXHAUSTED,
    Reason.TOO_MANY_STREAMS: Kind.RESOURCE_EXHAUSTED,
    Reason.STOPPING: Kind.UNAVAILABLE,
    Reason.INTERNAL: Kind.INTERNAL,
}


class Refusal(HumdexError):
    """A request that cannot be answered. The message names the cause and is fit to show to a person."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.reason, str(self))


def quoted(text: str) -> str:
    """A caller's text, cut short because a message must fit in a response header."""
    return repr(text if len(text) <= 60 else text[:60] + "...")


def check_count(count: int, most: int, things: str) -> None:
    if count > most:
        raise Refusal(Reason.TOO_LARGE, f"the request holds more than {most:,} {things}")


def check_range(name: str, value: float, lowest: float, highest: float, reason: Reason = Reason.BAD_FIELD) -> None:
    if not lowest <= value <= highest:  # also true of NaN
        raise Refusal(reason, f"{name} must be from {lowest:.10g} to {highest:.10g}, not {value:.10g}")
