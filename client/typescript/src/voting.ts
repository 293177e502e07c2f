// One voter's session, for a browser, React Native or Node. Copy it into your app.

import { type Client, Code, ConnectError, createClient, type Transport } from "@connectrpc/connect";
import { ElicitationService, type AnswerRequest, type Session } from "./gen/askless/v1/elicitation_pb.js";

// A fetch that fails is reported as Unknown.
const PASSING = [Code.Unknown, Code.Unavailable, Code.DeadlineExceeded, Code.ResourceExhausted];
const PAUSES_MS = [250, 500, 1000, 2000, 4000, 8000];

type Reply = Promise<{ session?: Session }>;

/**
 * Each method returns the session as it now is: draw that.
 *
 * Take no input while a call is under way, nor any press that begins within 400 ms of drawing its
 * result, and ignore key repeats. Replies are so quick that the second tap of a double tap would
 * answer the next question, unseen, and the service cannot tell. The demo's input.js does this.
 */
export class Voting {
  private readonly service: Client<typeof ElicitationService>;
  private readonly options;
  private newest?: Session;

  /** Your backend gets the id and the token from StartSession. They are all that an app keeps. */
  constructor(transport: Transport, private readonly sessionId: string, token: string) {
    this.service = createClient(ElicitationService, transport);
    this.options = { headers: { authorization: `Bearer ${token}` }, timeoutMs: 10_000 };
  }

  /** Call it when the app starts, and again after any method has thrown. */
  resume(): Promise<Session> {
    return this.send(() => this.service.nextQuery({ sessionId: this.sessionId }, this.options));
  }

  answer(shown: Session, answer: AnswerRequest["answer"], worstId = ""): Promise<Session> {
    const request = { sessionId: this.sessionId, queryId: shown.query?.id, answer, worstId };
    return this.send(() => this.service.answer(request, this.options));
  }

  async undo(shown: Session): Promise<Session> {
    if (!shown.undoQueryId) return shown;
    const request = { sessionId: this.sessionId, queryId: shown.undoQueryId };
    return this.send(() => this.service.undo(request, this.options));
  }

  /** Casts the ballot early, or after a review. */
  finish(shown: Session): Promise<Session> {
    const request = { sessionId: this.sessionId, revision: shown.revision };
    return this.send(() => this.service.finishSession(request, this.options));
  }

  /** A request names the query that it is about, so sending it twice counts once. */
  private async send(call: () => Reply): Promise<Session> {
    for (let attempt = 0; ; attempt++) {
      try {
        const session = (await call()).session!;
        // Replies can overtake each other.
        if (!this.newest || session.revision >= this.newest.revision) this.newest = session;
        return this.newest;
      } catch (error) {
        const { code } = ConnectError.from(error);
        // The session has moved on, perhaps on another device.
        if (code === Code.Aborted) return this.resume();
        if (!PASSING.includes(code) || attempt === PAUSES_MS.length) throw error;
        await new Promise((wake) => setTimeout(wake, PAUSES_MS[attempt] * (0.5 + Math.random())));
      }
    }
  }
}
