// Lets through only taps and keys that were meant for what is on the screen now.
//
// The service answers within milliseconds, so the second tap of a double tap lands on the next
// question. It carries that question's id, and the service cannot tell it from a real answer.

// Longer than a double tap, and shorter than it takes to read a question.
const READING_MS = 400;

const main = document.querySelector("main");
let readyAt = Infinity;
let pressedAt;
let timer;

/** Ignores input from now on. */
export function lock() {
  clearTimeout(timer);
  readyAt = Infinity;
  main.setAttribute("aria-busy", true);
}

/** Accepts input again once what was drawn can have been seen. A hidden tab gets no frames. */
export async function unlock() {
  await new Promise(requestAnimationFrame);
  readyAt = performance.now() + READING_MS;
  timer = setTimeout(() => main.setAttribute("aria-busy", false), READING_MS);
}

/** Makes a button act, unless its press began too early. A screen reader clicks with no press. */
export function onPress(button, action) {
  button.onclick = (event) => {
    const began = pressedAt ?? event.timeStamp;
    pressedAt = undefined;
    if (began >= readyAt && button.getAttribute("aria-disabled") !== "true") action();
  };
}

document.onpointerdown = (event) => void (pressedAt = event.timeStamp);

document.onkeydown = (event) => {
  if (event.repeat) {
    // A held Enter would click the focused button again and again.
    if (event.key === "Enter") event.preventDefault();
    return;
  }
  pressedAt = event.timeStamp;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const key = CSS.escape(event.key);
  document.querySelector(`section:not([hidden]) [aria-keyshortcuts~="${key}" i]`)?.click();
};
