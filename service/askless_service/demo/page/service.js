// Connect's JSON over plain fetch. In JSON, fields that are zero or empty are absent.

const PASSING = ["unavailable", "deadline_exceeded", "resource_exhausted"];
const PAUSES_MS = [250, 500, 1000, 2000];

class Failure extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

/** The reply's JSON, which for an error has a `code`. So has the lack of a reply. */
const send = (url, options, timeoutMs = 10_000) =>
  fetch(url, { ...options, signal: AbortSignal.timeout(timeoutMs) })
    .then((response) => response.json())
    .catch(() => ({ code: "unavailable" }));

/** Calls the backend that served this page. Its first count may have to compile the engine. */
export async function backend(path, method = "GET") {
  const reply = await send(path, { method }, 120_000);
  if (reply.code) throw new Failure(reply);
  return reply;
}

/** The token's session after a call. Every call is safe to repeat, so it is tried a few times. */
export async function call({ serviceUrl, token, onRetry }, method, fields = {}) {
  for (let attempt = 0; ; attempt++) {
    const reply = await send(`${serviceUrl}/askless.v1.ElicitationService/${method}`, {
      method: "POST",
      headers: { "content-type": "application/json", authorization: `Bearer ${token}` },
      body: JSON.stringify(fields),
    });
    if (reply.session) return reply.session;
    // The session has moved on, perhaps in another tab.
    if (reply.code === "aborted") [method, fields] = ["NextQuery", {}];
    else if (PASSING.includes(reply.code)) onRetry();
    else throw new Failure(reply);
    if (attempt === PAUSES_MS.length) throw new Failure(reply);
    await new Promise((wake) => setTimeout(wake, PAUSES_MS[attempt]));
  }
}
