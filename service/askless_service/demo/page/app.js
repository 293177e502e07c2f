// One voter's way through a session. The page holds the session's token, and no key.

import { $, all, drawGroup, drawQuery, drawResult, drawSavings, tell } from "./draw.js";
import { lock, onPress, unlock } from "./input.js";
import { backend, call } from "./service.js";

// A voter's link ends in #TOKEN, which browsers send to no server. Without one, the backend of the
// made-up poll hands out a token, and all tabs share it.
const linked = location.hash.slice(1);
const currentToken = () => linked || localStorage.getItem("askless-token");

const connection = { token: currentToken(), onRetry: () => tell("No connection. Trying again…") };
let poll, session;
// The best of the cards, while the worst is asked for.
let best;

// Steps

// A service without keys takes what is no token for a key, and then misses the session's id.
const isGone = ({ code }) => ["not_found", "unauthenticated"].includes(code) || (!session && code === "invalid_argument");

async function start() {
  connection.token = (await backend("session", "POST")).token;
  localStorage.setItem("askless-token", connection.token);
  return call(connection, "NextQuery");
}

async function open() {
  poll = await backend("poll");
  connection.serviceUrl = poll.serviceUrl;
  document.title = $("#title").textContent = poll.title;
  const handsOutTokens = poll.madeUp && !linked;
  $("#again").hidden = !handsOutTokens;
  if (!connection.token && handsOutTokens) return start();
  return call(connection, "NextQuery").catch((error) => {
    if (handsOutTokens && isGone(error)) return start(); // The demo was restarted.
    throw error;
  });
}

function explain(error) {
  if (error.code === "unavailable") {
    tell("The server does not answer. Your last tap may not have counted.", { retry: true });
  } else if (isGone(error) && (linked || !poll.madeUp)) {
    tell("This page needs a valid link of your own. Ask whoever runs the poll for one.");
  } else {
    tell(error.message, { retry: error.code !== "failed_precondition" });
  }
}

/** Draws the session that `action` leads to, and takes no input meanwhile. */
async function step(action) {
  // This tab still shows a voter who has left, and whose ballot is not the next one's to undo.
  if (connection.token !== currentToken()) return location.reload();
  lock();
  try {
    const before = session;
    session = await action();
    if (session !== before) best = undefined;
    tell("");
    if (session.query) {
      drawQuery(session, best);
    } else {
      drawResult(session);
      if (poll.madeUp) {
        drawSavings(session);
        drawGroup(await backend("result"));
      }
    }
  } catch (error) {
    explain(error);
  }
  await unlock();
}

const send = (method, fields) => step(() => call(connection, method, fields));
const answer = (fields) => send("Answer", { queryId: session.query.id, ...fields });
const setBest = (one) => step(() => ((best = one), session));

function choose(one) {
  if (!session.query.askWorst) answer({ bestId: one.id });
  else if (!best) setBest(one);
  else if (one !== best) answer({ bestId: best.id, worstId: one.id });
}

const undo = () => (best ? setBest(undefined) : send("Undo", { queryId: session.undoQueryId }));

// Taps and keys

all(".choice").forEach((button, at) => onPress(button, () => choose(session.query.alternatives[at])));
all(".undo").forEach((button) => onPress(button, undo));
onPress($("#tie"), () => answer({ tie: true }));
onPress($("#skip"), () => answer({ skip: true }));
onPress($("#cast"), () => send("FinishSession", { revision: session.revision }));
onPress($("#again"), () => step(start));
// A backend that was restarted may name another service, which only a new page is allowed to call.
onPress($("#retry"), () => backend("poll").then(() => location.reload(), explain));

window.onhashchange = () => location.reload();
window.onstorage = () => connection.token !== currentToken() && location.reload();

step(open);
