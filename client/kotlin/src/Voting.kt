// One voter's session, on the lite messages that Android uses. Copy it into your app.

package askless.example

import askless.v1.AnswerRequest
import askless.v1.ElicitationServiceGrpc
import askless.v1.ElicitationServiceGrpc.ElicitationServiceBlockingStub
import askless.v1.FinishSessionRequest
import askless.v1.NextQueryRequest
import askless.v1.Session
import askless.v1.UndoRequest
import io.grpc.Channel
import io.grpc.Metadata
import io.grpc.Status.Code
import io.grpc.StatusRuntimeException
import io.grpc.stub.MetadataUtils
import java.util.concurrent.TimeUnit
import kotlin.random.Random

private val AUTHORIZATION = Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER)
private val PASSING = setOf(Code.UNAVAILABLE, Code.DEADLINE_EXCEEDED, Code.RESOURCE_EXHAUSTED)
private val PAUSES_MS = listOf(250, 500, 1000, 2000, 4000, 8000)

/**
 * Your backend gets the id and the token from StartSession. They are all that an app keeps.
 *
 * Each method blocks, so call it on Dispatchers.IO, and returns the session as it now is: draw that.
 *
 * Take no input while a call is under way, nor any press that begins within 400 ms of drawing its
 * result (see MotionEvent.getDownTime), and ignore key repeats. Replies are so quick that the second
 * tap of a double tap would answer the next question, unseen, and the service cannot tell.
 */
class Voting(channel: Channel, private val sessionId: String, token: String) {
    private val headers = Metadata().apply { put(AUTHORIZATION, "Bearer $token") }
    private val service = ElicitationServiceGrpc.newBlockingStub(channel)
        .withInterceptors(MetadataUtils.newAttachHeadersInterceptor(headers))

    /** Call it when the app starts, and again after any method has thrown. */
    fun resume(): Session =
        send { nextQuery(NextQueryRequest.newBuilder().setSessionId(sessionId).build()).session }

    /** For example `answer(shown) { bestId = id }` or `answer(shown) { tie = true }`. */
    fun answer(shown: Session, fill: AnswerRequest.Builder.() -> Unit): Session {
        val request = AnswerRequest.newBuilder().setSessionId(sessionId).setQueryId(shown.query.id)
        request.fill()
        return send { answer(request.build()).session }
    }

    fun undo(shown: Session): Session {
        if (shown.undoQueryId.isEmpty()) return shown
        val request = UndoRequest.newBuilder().setSessionId(sessionId).setQueryId(shown.undoQueryId)
        return send { undo(request.build()).session }
    }

    /** Casts the ballot early, or after a review. */
    fun finish(shown: Session): Session {
        val request = FinishSessionRequest.newBuilder().setSessionId(sessionId)
        return send { finishSession(request.setRevision(shown.revision).build()).session }
    }

    /** A request names the query that it is about, so sending it twice counts once. */
    @Synchronized
    private fun send(call: ElicitationServiceBlockingStub.() -> Session): Session {
        val pauses = PAUSES_MS.iterator()
        while (true) {
            try {
                return service.withDeadlineAfter(10, TimeUnit.SECONDS).call()
            } catch (error: StatusRuntimeException) {
                // The session has moved on, perhaps on another device.
                if (error.status.code == Code.ABORTED) return resume()
                if (error.status.code !in PASSING || !pauses.hasNext()) throw error
                Thread.sleep((pauses.next() * Random.nextDouble(0.5, 1.5)).toLong())
            }
        }
    }
}
