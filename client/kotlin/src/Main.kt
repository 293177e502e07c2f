// Ranks in a terminal: build/vote HOST:PORT SESSION_ID SESSION_TOKEN

package askless.example

import askless.v1.Session
import io.grpc.ManagedChannelBuilder

private fun Voting.act(session: Session, key: String): Session = when (key) {
    "u" -> undo(session)
    "f" -> finish(session)
    "t" -> answer(session) { tie = true }
    "s" -> answer(session) { skip = true }
    else -> session.query.alternativesList.getOrNull((key.toIntOrNull() ?: 0) - 1)
        ?.let { best -> answer(session) { bestId = best.id } } ?: session
}

fun main(arguments: Array<String>) {
    val (address, sessionId, token) = arguments
    // Leave out usePlaintext() for any service but one on your own machine.
    val channel = ManagedChannelBuilder.forTarget("dns:///$address").usePlaintext().build()
    try {
        val voting = Voting(channel, sessionId, token)
        var session = voting.resume()
        println("Type the number of the best, or t to tie, s to skip, u to undo, f to finish.")
        while (session.hasQuery()) {
            val choices = session.query.alternativesList.mapIndexed { at, one -> "[${at + 1}] ${one.label}" }
            println("Question ${session.questionsAnswered + 1}: ${choices.joinToString(" ")}")
            session = voting.act(session, readlnOrNull()?.trim() ?: return)
        }
        println("Ranking: ${session.alternativesList.joinToString { it.label }}")
    } finally {
        channel.shutdownNow()
    }
}
