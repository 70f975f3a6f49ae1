// Sends forms without leaving the page, so that a cut connection loses nothing. What is typed is kept in this tab
// until the server has it, and is put back after a new sign-in.
const PAUSE_MILLISECONDS = 1500;
const forms = [...document.querySelectorAll("form[method=post]:not([data-plain])")];
const keyOf = (form) => `draft ${form.elements.form.value}`;
const typedIn = (form) => [...form.elements].filter((each) => each.matches("textarea, input:not([type]), [name=private]"));

for (const form of forms) {
  restore(form);
  form.addEventListener("input", () => remember(form));
  form.addEventListener("submit", send);
}

function remember(form) {
  const values = typedIn(form).map((field) => [field.name, field.type === "checkbox" ? field.checked : field.value]);
  // With `once`, so that a note which did get through is not stored again.
  sessionStorage.setItem(keyOf(form), JSON.stringify([...values, ["once", form.elements.once.value]]));
}

function restore(form) {
  for (const [name, value] of JSON.parse(sessionStorage.getItem(keyOf(form)) ?? "[]")) {
    const field = form.elements[name];
    const property = field?.type === "checkbox" ? "checked" : "value";
    if (!field || field[property] === value) continue;
    field[property] = value;
    if (name !== "once") field.closest("details")?.setAttribute("open", "");
  }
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

let isSending = false;
addEventListener("pageshow", () => (isSending = false));

async function send(event) {
  const form = event.target;
  event.preventDefault();
  if (isSending) return;
  isSending = true;
  // Not form.action, which is the button of that name where there is one.
  const address = form.getAttribute("action") ?? location.pathname;
  const request = { method: "POST", body: new FormData(form, event.submitter), headers: { "Gitmem-Script": "yes" } };
  try {
    const response = await fetch(address, request);
    if ([401, 403].includes(response.status)) return sendPlainly(form);
    const reply = await response.json();
    if (!response.ok) return tell(form, `${reply.error.message} ${reply.error.hint}`);
    sessionStorage.removeItem(keyOf(form));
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

function tell(form, problem) {
  isSending = false;
  document.querySelector(".message.unsent")?.remove();
  const message = Object.assign(document.createElement("p"), { className: "message problem unsent", textContent: problem });
  message.setAttribute("role", "alert");
  form.before(message);
  message.scrollIntoView({ block: "nearest" });
}
