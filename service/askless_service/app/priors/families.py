"""The families of priors that can be fitted."""

from typing import TYPE_CHECKING, TypeVar

from askless.v1 import prior_pb2 as pb
from askless_service.engine.fitting.result import Fit
from askless_service.engine.priors.base import Prior
from askless_service.engine.priors.mallows import Mallows
from askless_service.engine.priors.mallows_mixture import MallowsMixture
from askless_service.engine.priors.plackett_luce import PlackettLuce
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.priors.uniform import Uniform
from askless_service.engine.profile import Profile

if TYPE_CHECKING:
    from askless_service.engine.fitting.luce.streams import Stream
    from askless_service.engine.fitting.mallows_ballots import Pool

MIXTURES = (pb.PRIOR_FAMILY_MALLOWS_MIXTURE, pb.PRIOR_FAMILY_THURSTONE)

_Family = TypeVar("_Family", bound=Prior)


def fit(
    family: int,
    profile: Profile,
    start: Prior | None = None,
    *,
    components: int = 0,
    standard_errors: bool = False,
    pool: "Pool | None" = None,
    stream: "Stream | None" = None,
) -> Fit[Prior]:
    """The fit. `start`, an earlier one over the same alternatives and family, saves time.

    Further ballots may be in a `pool` for Mallows, or a `stream` for Plackett–Luce.
    """
    # The fitters need scipy, which a process that only serves questions should not wait for.
    from askless_service.engine.fitting.luce import fit_plackett_luce
    from askless_service.engine.fitting.mallows import fit_mallows
    from askless_service.engine.fitting.mallows_mixture import fit_mallows_mixture
    from askless_service.engine.fitting.thurstone import fit_thurstone

    def warm(kind: type[_Family]) -> _Family | None:
        return start if isinstance(start, kind) else None

    match family:
        case pb.PRIOR_FAMILY_UNIFORM:
            return Fit(Uniform(profile.size), 0.0, 0, True)
        case pb.PRIOR_FAMILY_MALLOWS:
            return fit_mallows(profile, start=warm(Mallows), more=pool)
        case pb.PRIOR_FAMILY_MALLOWS_MIXTURE:
            return fit_mallows_mixture(profile, components=components, start=warm(MallowsMixture))
        case pb.PRIOR_FAMILY_PLACKETT_LUCE:
            earlier = warm(PlackettLuce)
            return fit_plackett_luce(
                profile, standard_errors=standard_errors, start=earlier, stream=stream
            )
    return fit_thurstone(profile, components=components, start=warm(Thurstone))
