// The screens. Whatever comes from a poll is put on the page as text, never as markup.

export const $ = (selector) => document.querySelector(selector);
export const all = (selector) => [...document.querySelectorAll(selector)];

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const picture = ({ metadata }) => element("i", { ariaHidden: true }, metadata?.picture ?? "");
export const label = (text) => element("span", {}, element("bdi", {}, text));
export const bar = (value, max, text = Math.round(value).toLocaleString("en")) => [
  element("progress", { max, value, ariaHidden: true }),
  element("b", {}, text),
];

/** Says something at the top of the screen, wherever it is scrolled to. */
export function tell(text, { retry = false } = {}) {
  $("#problem").hidden = !text;
  $("#problem span").textContent = text;
  $("#retry").hidden = !retry;
}

/** Moves the focus only when the screen changes, so that a keyboard stays where it was. */
function show(screen, session) {
  all(".undo").forEach((button) => button.setAttribute("aria-disabled", !session.undoQueryId));
  if (!screen.hidden) return;
  all("section").forEach((section) => (section.hidden = section !== screen));
  screen.querySelector("h1").focus();
}

/** An alternative's attributes, a line each. Years are not written 1,950. */
function details({ numbers = {}, categories = {} }) {
  const written = (value) => value.toLocaleString("en", { useGrouping: Math.abs(value) >= 10_000 });
  const values = [...Object.entries(numbers).map(([name, n]) => [name, written(n)]), ...Object.entries(categories)];
  return values.map(([name, value]) => `${name}: ${value}`).sort();
}

/** Draws the query on the cards. Once the voter has named the `best`, it asks for the worst. */
export function drawQuery(session, best) {
  const shown = session.query.alternatives;
  const answered = session.questionsAnswered ?? 0;
  const left = Math.max(1, session.expectedQuestionsLeft ?? 0);
  const prompt = best ? "And which is the worst?" : shown.length > 2 ? `Which of these ${shown.length} is the best?` : "";
  const spoken = shown.map((one) => [one.label, ...details(one)].filter(Boolean).join(", "));
  $("#count").textContent = `Question ${answered + 1} of about ${answered + Math.round(left)}`;
  $("#progress").value = answered / (answered + left);
  $("#prompt").textContent = prompt;
  $("#spoken").textContent = `${$("#count").textContent}: ${prompt} ${spoken.join(" or ")}?`;
  all(".choice").forEach((button, at) => {
    const one = shown[at];
    button.hidden = !one;
    if (!one) return;
    const lines = details(one).map((line) => element("small", { dir: "auto" }, line));
    const key = element("kbd", { ariaHidden: true }, at + 1);
    button.replaceChildren(picture(one), label(one.label ?? ""), ...lines, key);
    button.classList.toggle("best", one === best);
  });
  show($("#asking"), session);
  if (!best) scrollTo(0, 0);
  if (best) $("#asking .undo").setAttribute("aria-disabled", false);
}

/** A row for each of `alternatives`, which are in the order of `ranks`. */
function rankingRows(alternatives, { ranks }, guessedIds = [], extras = () => []) {
  return alternatives.map((one, at) => {
    const tied = ranks && (ranks[at] === ranks[at - 1] || ranks[at] === ranks[at + 1]);
    const guessed = guessedIds.includes(one.id);
    const place = element("small", {}, `${tied ? "=" : ""}${ranks?.[at] ?? at + 1}${guessed ? "?" : ""}`);
    const marks = [tied && "tie", guessed && "guess"].filter(Boolean).map((text) => element("mark", {}, text));
    const row = [place, picture(one), label(one.label), ...marks, ...extras(one)];
    return element("li", { className: guessed ? "guessed" : "" }, ...row);
  });
}

function caveat({ ranking, guessedIds = [], alternatives = [], exact }) {
  if (!ranking) return "Thank you. This poll shows no ranking unless your answers settle all of it.";
  if (exact || !guessedIds.length) return "";
  if (guessedIds.length === alternatives.length) return "Your answers settle no place, so all of this is a guess.";
  return "Your answers do not settle the places marked as a guess.";
}

export function drawResult(session) {
  const { ranking, alternatives = [], exact, state } = session;
  const asked = counted(session.questionsAnswered ?? 0, "question");
  const reviewing = state === "SESSION_STATE_REVIEW";
  const replaced = state === "SESSION_STATE_SUPERSEDED";
  $("#count").textContent = $("#spoken").textContent = "";
  $("#headline").textContent = exact ? `Ranked in ${asked}` : `Done after ${asked}`;
  $("#caveat").textContent = caveat(session);
  if (reviewing) $("#headline").textContent = "Ready to cast your ballot?";
  if (replaced) {
    $("#headline").textContent = "This link has been replaced";
    $("#caveat").textContent = "A newer session was started for you. Use its link.";
  }
  $("#cast").hidden = !reviewing;
  $("#ranking").hidden = !ranking;
  $("#own").replaceChildren(...rankingRows(alternatives, ranking ?? {}, session.guessedIds));
  $("#savings").hidden = $("#everyone").hidden = true;
  show($("#done"), session);
}

/** Compares with other ways to the same thing: a whole ranking, with no tie and no guess. */
export function drawSavings({ exact, ranking, alternatives, questionsAnswered: asked }) {
  if (!exact || ranking.ranks) return;
  const size = alternatives.length;
  const pairs = (size * (size - 1)) / 2;
  // No sort that knows nothing of the voter averages under log2(size!) questions.
  const sort = Math.round(alternatives.reduce((sum, _, at) => sum + Math.log2(at + 1), 0));
  $("#saved").textContent =
    `Putting ${size} things in order takes about ${sort} questions if nothing is known of your taste. ` +
    "askless chose yours from what earlier voters said, " +
    (asked < sort ? `which saved ${sort - asked}.` : "which saved none this time, as your taste differs from theirs.");
  const costs = { "You were asked": asked, "Knowing nothing": sort, "Asking every pair": pairs };
  $("#costs").replaceChildren(
    ...Object.entries(costs).map(([name, n]) => element("li", {}, label(name), ...bar(n, pairs))),
  );
  $("#savings").hidden = false;
}

export function drawGroup({ alternatives, outcome: { ranking, scores, voterCount }, estimated }) {
  const most = Math.max(...Object.values(scores));
  $("#voters").textContent =
    `${voterCount} voters, most of them simulated. Each gives a holiday one point for every holiday that it beats.` +
    (estimated ? " What some were not asked is estimated." : "");
  $("#group").replaceChildren(...rankingRows(alternatives, ranking, [], ({ id }) => bar(scores[id], most)));
  $("#everyone").hidden = false;
}
