"""Tells a leak from the growth that a sound server has too. It does no I/O."""

from dataclasses import dataclass, field

from mcp_replay.raw_client.usage import Usage

WARM_UP = 10
# Each stage has twice the work of the one before it. A sound server needs only the first four.
SIZES = (10, 20, 40, 80, 160, 320, 640, 1280, 2560)
_LEAST_STAGES = 4


@dataclass(frozen=True, slots=True)
class Resource:
    """A pool fills up, and a garbage collector lets memory pile up. So it takes much to be sure."""

    name: str  # A field of `Usage`.
    least_rate: float  # For each unit of work. Less is no leak.
    least_growth: float  # Over the last two stages.
    least_size: int = 0  # Of the last stage, unless the growth is five times that much.


RESOURCES = (
    Resource("processes", 0.5, 20),
    Resource("files", 0.5, 100),
    Resource("threads", 0.5, 100),
    # A sound Node server grows by over 100 MB in its first 1,000 sessions.
    Resource("memory", 25_000, 100_000_000, least_size=1280),
)


@dataclass(slots=True)
class Growth:
    """What a server holds after a warm-up, and after each stage of the same work."""

    unit: str  # Of work, such as "closed session".
    samples: list[Usage] = field(default_factory=list)
    is_costly: bool = False  # The thousands of units that memory needs would take too long.

    @property
    def resources(self) -> tuple[Resource, ...]:
        return tuple(each for each in RESOURCES if not (self.is_costly and each.least_size))

    @property
    def sizes(self) -> tuple[int, ...]:
        return SIZES[: len(self.samples) - 1]

    def amounts(self, resource: Resource) -> list[int]:
        return [getattr(each, resource.name) for each in self.samples]

    def rates(self, resource: Resource) -> list[float]:
        """The growth for each unit of work, in each stage."""
        held = self.amounts(resource)
        return [(held[n + 1] - held[n]) / size for n, size in enumerate(self.sizes)]

    def recent_growth(self, resource: Resource) -> int:
        """Over the last two stages."""
        held = self.amounts(resource)[-3:]
        return held[-1] - held[0]

    def suspects(self) -> list[Resource]:
        work = sum(self.sizes[-2:])
        return [
            each for each in self.resources if self.recent_growth(each) >= each.least_rate * work
        ]

    def leaks(self) -> list[Resource]:
        return [each for each in self.resources if self._leaks(each)]

    def is_settled(self, *, is_slow: bool) -> bool:
        if len(self.samples) < (2 if self.is_costly else 3):
            return False
        if self.leaks() or self.sizes == SIZES:
            return True
        return (
            is_slow or self.is_costly or len(self.sizes) >= _LEAST_STAGES
        ) and not self.suspects()

    def _leaks(self, resource: Resource) -> bool:
        rates, growth = self.rates(resource)[-2:], self.recent_growth(resource)
        if len(rates) < 2 or min(rates) < resource.least_rate or max(rates) > 2 * min(rates):
            return False
        has_lasted = self.sizes[-1] >= resource.least_size
        return growth >= resource.least_growth * (1 if has_lasted else 5)
