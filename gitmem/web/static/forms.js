// Sends forms without leaving the page, so that a cut connection loses nothing.
import * as drafts from "./drafts.js";

const PAUSE_MILLISECONDS = 1500;
let isSending = false;
addEventListener("pageshow", () => (isSending = false));

const forms = [...document.querySelectorAll("form[method=post]:not([data-plain])")];
for (const form of forms) {
  drafts.keep(form);
  form.addEventListener("submit", send);
  hasLostFiles(form);
}
drafts.showUnplaced(forms);

// Accepting several together stores each proposer's own words.
for (const card of document.querySelectorAll("[data-proposal]")) {
  const tick = card.querySelector("[type=checkbox]");
  if (!tick || !drafts.isReworded(card.dataset.proposal)) continue;
  Object.assign(tick, { checked: false, disabled: true });
  card.prepend(problemSaying("You have edited this one's words, so it is left out here. Decide it on its own page."));
}

// A list closes up after a decision, so a second click in the same place would decide the next item.
document.addEventListener("click", (event) => {
  const form = event.target.closest("button")?.form;
  if (!form || !event.detail) return;
  const [x, y] = JSON.parse(sessionStorage.getItem("click") ?? "[]");
  const isSamePlace = Math.hypot(event.clientX - x, event.clientY - y) < 12;
  if ("decides" in form.dataset && isSamePlace && performance.now() < loaded + PAUSE_MILLISECONDS) event.preventDefault();
  else sessionStorage.setItem("click", JSON.stringify([event.clientX, event.clientY]));
});
const loaded = performance.now();

async function send(event) {
  const form = event.target;
  event.preventDefault();
  if (isSending || hasLostFiles(form)) return;
  isSending = true;
  // Not form.action, which is the button of that name where there is one.
  const address = form.getAttribute("action") ?? location.pathname;
  const request = { method: "POST", body: new FormData(form, event.submitter), headers: { "Gitmem-Script": "yes" } };
  try {
    const response = await fetch(address, request);
    if ([401, 403].includes(response.status)) return sendPlainly(form);
    const reply = await response.json();
    if (!response.ok) return tell(form, `${reply.error.message} ${reply.error.hint}`);
    drafts.forget(form);
    location.assign(reply.next);
  } catch {
    tell(form, "The server did not answer. Your text is still here, and it is safe to send it again.");
  }
}

// The server answers with the page for signing in, which shows what was typed.
function sendPlainly(form) {
  for (const chooser of form.querySelectorAll("[type=file]")) chooser.value = "";
  HTMLFormElement.prototype.submit.call(form);
}

function hasLostFiles(form) {
  const lost = drafts.lostFiles(form);
  if (lost.length) tell(form, `The text was kept, but not its files. Attach ${lost.join(", ")} again, or edit the text to do without.`);
  return lost.length > 0;
}

function problemSaying(textContent) {
  return Object.assign(document.createElement("p"), { className: "message problem", role: "alert", textContent });
}

function tell(form, problem) {
  isSending = false;
  document.querySelector(".message.unsent")?.remove();
  const message = problemSaying(problem);
  message.classList.add("unsent");
  form.before(message);
  message.scrollIntoView({ block: "nearest" });
}
