"""The aim of a poll with a target, between its stored form and the engine's."""

from collections.abc import Sequence

import numpy as np

from askless_service.app.priors import conversion
from askless_service.app.records.records_pb2 import StoredAim
from askless_service.app.runtime.errors import InvalidError
from askless_service.engine.inference.dense import SHORT_LIST
from askless_service.engine.inference.sites import NOISES
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.targets.aim import Aim
from askless_service.engine.targets.stakes import Effect, Stakes


def stored_aim(aim: Aim, ids: Sequence[str]) -> StoredAim:
    return StoredAim(
        prior=conversion.to_message(aim.prior, ids),
        effect=aim.stakes.effect.name,
        diagonal=aim.stakes.diagonal.tolist(),
        contenders=aim.stakes.contenders.tolist(),
        block=aim.stakes.block.ravel().tolist(),
        shown=aim.shown.tolist(),
        noise_shares=aim.noise_shares.tolist(),
    )


def engine_aim(stored: StoredAim, ids: Sequence[str]) -> Aim:
    """The aim for these alternatives, which may have changed since. Checks every field."""
    known, contenders = stored.prior.alternative_ids[:], np.array(stored.contenders, np.int64)
    prior, count = conversion.to_engine(stored.prior, known), len(contenders)
    arrays = [np.array(one) for one in (stored.diagonal, stored.shown, stored.noise_shares)]
    (diagonal, shown, shares), block = arrays, np.array(stored.block)
    if not (
        isinstance(prior, Thurstone)
        and len(prior.weights) == 1
        and stored.effect in Effect.__members__
        and [len(one) for one in arrays] == [len(known), len(known), len(NOISES)]
        and all(np.isfinite(one).all() and (one >= 0).all() for one in arrays)
        and shares.all()
        and count == min(len(known), SHORT_LIST)
        and (np.diff(contenders, append=len(known)) > 0).all()
        and len(block) == count**2
        and np.isfinite(block).all()
    ):
        raise InvalidError("prior.aim", "has an array of the wrong form")
    stakes = Stakes(Effect[stored.effect], diagonal, contenders, block.reshape(count, count))
    aim = Aim(prior, stakes, shown, shares)
    return aim if known == ids else aim.reindexed(conversion.sources(known, ids))
