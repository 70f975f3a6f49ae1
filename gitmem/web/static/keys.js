// A key presses or focuses the element that has it as data-key. Every page works without this.
document.addEventListener("keydown", (event) => {
  const box = event.target.closest("input:not([type=checkbox]), textarea, select");
  if (box) return whileTyping(event, box);
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const target = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === event.key);
  if (!target) return;
  event.preventDefault();
  const reason = target.form?.elements[target.dataset.asks];
  if (reason) return askForReason(reason, target);
  if (target.matches("input, textarea")) target.closest("details")?.setAttribute("open", "");
  target.focus();
  if (!target.matches("input, textarea")) target.click();
});

// What is typed after `r` is the reason, and never further commands.
let waitingButton = null;

function askForReason(box, button) {
  const usual = box.placeholder;
  waitingButton = button;
  box.placeholder = "Why? Enter rejects it";
  box.addEventListener("blur", () => ([waitingButton, box.placeholder] = [null, usual]), { once: true });
  box.focus();
}

function whileTyping(event, box) {
  if (event.isComposing) return;
  if (event.key === "Escape") box.blur();
  if (event.key !== "Enter" || event.shiftKey || event.repeat) return;
  // In the queue the first button accepts, which Ctrl+Enter in the box for a reason does not mean.
  const saves = (event.ctrlKey || event.metaKey) && box.name !== "comment";
  const button = waitingButton ?? (saves ? box.form?.querySelector("button.primary") : null);
  if (!button) return;
  event.preventDefault();
  button.click();
}

// The list of proposals scrolls by itself, and should show the one that is open.
const current = document.querySelector(".list [aria-current]");
if (current) current.parentElement.scrollTop = current.offsetTop - current.parentElement.offsetTop - 150;
