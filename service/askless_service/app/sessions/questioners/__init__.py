"""What chooses a session's questions: one Questioner for each thing that a session can learn."""

from askless.v1.elicitation_pb2 import STRATEGY_LEARN_VOTER_MODEL
from askless_service.app.sessions.questioners.base import Questioner
from askless_service.app.sessions.questioners.case import CaseQuestioner
from askless_service.app.sessions.questioners.ranking import RankingQuestioner
from askless_service.app.sessions.questioners.target import TargetQuestioner
from askless_service.app.sessions.questioners.voter_model import VoterModelQuestioner
from askless_service.app.sessions.state import SessionState


def questioner_of(session: SessionState) -> Questioner:
    if session.poll and session.stored.HasField("case"):
        return CaseQuestioner(session, session.poll)
    if session.poll and session.stored.settings.strategy == STRATEGY_LEARN_VOTER_MODEL:
        return VoterModelQuestioner(session, session.poll)
    if session.poll and session.stored.aimed:
        return TargetQuestioner(session, session.poll)
    return RankingQuestioner(session)
