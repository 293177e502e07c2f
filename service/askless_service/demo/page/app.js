// The page speaks Connect's JSON with plain fetch. In JSON, fields that are zero or empty are absent.

const $ = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];

const { poll, serviceUrl } = await (await fetch("/poll")).json();
// The session's id and token are all that is kept across a reload.
let ticket = JSON.parse(localStorage.getItem("askless"));
let session;
let busy = false;

// Talking to the service

/** Every call is safe to repeat, so one that gets no reply is sent until it does. */
async function call(method, fields = {}) {
  for (let pause = 250; ; pause = Math.min(2 * pause, 4000)) {
    const reply = await fetch(`${serviceUrl}/askless.v1.ElicitationService/${method}`, {
      method: "POST",
      headers: { "content-type": "application/json", authorization: `Bearer ${ticket.token}` },
      body: JSON.stringify({ sessionId: ticket.sessionId, ...fields }),
      signal: AbortSignal.timeout(10_000),
    })
      .then((response) => response.json())
      .catch(() => ({ code: "unavailable" }));
    if (reply.session) return reply.session;
    if (reply.code === "aborted") return call("NextQuery"); // Another tab got there first.
    if (reply.code === "not_found") return start(); // The demo was restarted.
    if (!["unavailable", "resource_exhausted"].includes(reply.code)) throw new Error(reply.message);
    $("#problem").textContent = "No connection. Trying again…";
    await new Promise((wake) => setTimeout(wake, pause));
  }
}

async function start() {
  ticket = await (await fetch("/session", { method: "POST" })).json();
  localStorage.setItem("askless", JSON.stringify(ticket));
  return call("NextQuery");
}

/** Takes one step at a time, so that a double tap cannot answer a question not yet shown. */
async function step(action) {
  if (busy) return;
  $("main").ariaBusy = busy = true;
  try {
    session = await action();
    $("#problem").textContent = "";
    await (session.query ? drawQuery() : drawResult());
  } catch (error) {
    $("#problem").textContent = `Something went wrong: ${error.message}`;
  }
  $("main").ariaBusy = busy = false;
}

const answer = (fields) => step(() => call("Answer", { queryId: session.query.id, ...fields }));
const undo = () => session.undoQueryId && step(() => call("Undo", { queryId: session.undoQueryId }));

// Drawing

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Moves the focus only when the screen changes, so that a keyboard stays where it was. */
function show(screen) {
  all(".undo").forEach((button) => (button.ariaDisabled = !session.undoQueryId));
  if (!screen.hidden) return;
  all("section").forEach((section) => (section.hidden = section !== screen));
  screen.querySelector("h1").focus();
}

function drawQuery() {
  const answered = session.questionsAnswered ?? 0;
  const left = Math.max(1, session.expectedQuestionsLeft ?? 0);
  const shown = session.query.alternatives;
  $("#count").textContent = `Question ${answered + 1} of about ${answered + Math.round(left)}`;
  $("#progress").value = answered / (answered + left);
  $("#spoken").textContent = `${$("#count").textContent}: ${shown[0].label} or ${shown[1].label}?`;
  all(".choice").forEach((button, at) => {
    button.querySelector("i").replaceWith(picture(shown[at]));
    button.querySelector("span").textContent = shown[at].label;
  });
  show($("#asking"));
}

const picture = (alternative) => element("i", { ariaHidden: true }, alternative.metadata.picture);
const label = (text) => element("span", {}, text);
const bar = (value, max) => [
  element("progress", { max, value, ariaHidden: true }),
  element("b", {}, Math.round(value).toLocaleString("en")),
];

function rankingRows({ alternativeIds, ranks }, extras = () => []) {
  return alternativeIds.map((id, at) => {
    const alternative = poll.alternatives.find((one) => one.id === id);
    const place = element("small", {}, ranks?.[at] ?? at + 1);
    return element("li", {}, place, picture(alternative), label(alternative.label), ...extras(id));
  });
}

async function drawResult() {
  const asked = session.questionsAnswered;
  const size = poll.alternatives.length;
  const pairs = (size * (size - 1)) / 2;
  // No sort that knows nothing of the voter averages under log2(size!) questions.
  const sort = Math.round(poll.alternatives.reduce((sum, _, at) => sum + Math.log2(at + 1), 0));
  $("#count").textContent = $("#spoken").textContent = "";
  $("#headline").textContent = `Ranked in ${asked} questions`;
  $("#saved").textContent =
    asked < sort
      ? `That is ${sort - asked} fewer than the best sort, which learns from nobody, needs on average.`
      : "Earlier ballots saved you nothing this time: your answers were hard to foresee.";
  const costs = { You: asked, "The best sort": sort, "Every pair": pairs };
  $("#costs").replaceChildren(
    ...Object.entries(costs).map(([name, n]) => element("li", {}, label(name), ...bar(n, pairs))),
  );
  $("#guessed").hidden = Boolean(session.exact);
  $("#own").replaceChildren(...rankingRows(session.ranking));
  $("#voters").textContent = "Counting…";
  $("#group").replaceChildren();
  show($("#done"));

  const { outcome } = await (await fetch("/result")).json();
  const most = Math.max(...Object.values(outcome.scores));
  $("#voters").textContent = `Borda points from ${outcome.voterCount} voters, most of them simulated.`;
  $("#group").replaceChildren(...rankingRows(outcome.ranking, (id) => bar(outcome.scores[id], most)));
}

// Taps and keys

$("#title").textContent = poll.title;
all(".choice").forEach((button, at) => {
  button.onclick = () => answer({ bestId: session.query.alternatives[at].id });
});
all(".undo").forEach((button) => (button.onclick = undo));
$("#tie").onclick = () => answer({ tie: true });
$("#skip").onclick = () => answer({ skip: true });
$("#again").onclick = () => step(start);

document.onkeydown = (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = CSS.escape(event.key);
  $(`section:not([hidden]) [aria-keyshortcuts~="${key}" i]`)?.click();
};

step(ticket ? () => call("NextQuery") : start);
