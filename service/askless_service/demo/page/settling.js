// Watches a poll with a target settle. Only a backend can see a tally, so all comes from there.

import { $, bar, counted, element, label, picture, tell } from "./draw.js";
import { backend } from "./service.js";

// The least time for which each count stays on the screen.
const PACE_MS = 600;

const percent = (chance) => (chance < 0.01 ? "<1%" : chance > 0.99 ? ">99%" : `${Math.round(100 * chance)}%`);

function draw({ poll: { alternatives, target }, tally: { outcome, standings, progress }, questions }) {
  const confidence = progress.confidence ?? 0;
  $("#count").textContent = `${counted(Number(outcome.voterCount), "voter")}, ${counted(questions, "question")}`;
  $("#verdict").textContent = progress.settled ? "Settled" : "Not settled yet";
  $("#progress").value = confidence;
  $("#confidence").textContent =
    `${percent(confidence)} sure of the top three, near ties aside. The poll settles at ${percent(target.confidence)}.`;
  const rows = standings.map(({ alternativeId, topProbability = 0 }) => {
    const one = alternatives.find(({ id }) => id === alternativeId);
    return element("li", {}, picture(one), label(one.label), ...bar(topProbability, 1, percent(topProbability)));
  });
  $("#group").replaceChildren(...rows);
  return progress.settled;
}

async function watch() {
  tell("");
  try {
    let state = await backend("settling/start", "POST");
    while (!draw(state)) {
      const pause = new Promise((wake) => setTimeout(wake, PACE_MS));
      [state] = await Promise.all([backend("settling/more", "POST"), pause]);
    }
  } catch (error) {
    tell(error.message || "The server does not answer.", { retry: true });
  }
}

$("#retry").onclick = watch;
watch();
