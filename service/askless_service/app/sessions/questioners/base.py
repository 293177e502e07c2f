"""The interface between a session and whatever chooses its questions."""

from abc import ABC, abstractmethod

from askless_service.app.ballots.conversion import Cast
from askless_service.app.runtime.errors import InvalidError
from askless_service.app.sessions.state import SessionState


class Questioner(ABC):
    """Serves one session for one call. What it needs later, it keeps in `session.stored`.

    The *forecast* is `accuracy` and `questions_left` there, and the *result* is `result`,
    `exact` and `accuracy`. Questions are the session's own numbers of alternatives.
    """

    def __init__(self, session: SessionState) -> None:
        self.session = session

    @abstractmethod
    async def recall(self, earlier: list[Cast]) -> None:
        """Lets the voter's earlier ballots, oldest first, guide a session that is starting."""

    async def keep(self, earlier: list[Cast], reconsidered: list[int]) -> None:
        """As `recall`, but takes the ballots as given, except on the `reconsidered`.

        This serves a kind of session that always adds to the voter's earlier ones.
        """
        if reconsidered:
            raise InvalidError("reconsider_ids", "goes only with a session that learns a ranking")
        if earlier:
            await self.recall(earlier)

    @abstractmethod
    async def _next_question(self) -> list[int]:
        """The next question, with the forecast set; or none, with the result set."""

    @abstractmethod
    async def _rewind(self) -> None:
        """Sets the forecast after an undo, and drops whatever followed from the undone answer."""

    @abstractmethod
    async def _conclude(self) -> None:
        """Sets the result from the answers so far."""

    async def advance(self) -> None:
        """Poses the next question. If there is none, leaves the session in REVIEW or DONE."""
        self.session.follow_prior()
        if question := await self._next_question():
            self.session.pose(question)
        else:
            self.session.end_questions()

    async def pose_again(self, question: list[int], nonce: int) -> None:
        """Brings back a question whose answer was undone."""
        self.session.follow_prior()
        self.session.pose(question, shown_as=nonce)
        await self._rewind()

    async def stop(self) -> None:
        """Drops the pending question, and sets the result as it stands."""
        self.session.follow_prior()
        self.session.drop_pending()
        await self._conclude()
