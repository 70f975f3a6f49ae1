// What is typed in a form is kept in this tab until the server has it. A form's name changes with the text that it edits,
// so a draft never goes back into a form for other text. It is then shown beside it.
const PREFIX = "draft ";
const keyOf = (form) => PREFIX + form.elements.form.value;
const read = (key) => JSON.parse(sessionStorage.getItem(key));
const keysFrom = (start) => Object.keys(sessionStorage).filter((key) => key.startsWith(PREFIX + start));
const fieldsOf = (form) => [...form.elements].filter((each) => each.matches("textarea, input:not([type]), [name=private]"));
const chosenIn = (form) => [...(form.elements.files?.files ?? [])].map((file) => file.name);

export const pictureOf = (name) => `![](${encodeURI(name).replaceAll("(", "%28").replaceAll(")", "%29")})`;
export const forget = (form) => sessionStorage.removeItem(keyOf(form));
export const isReworded = (proposal) => keysFrom(`decide ${proposal} `).some((key) => "wording" in read(key).typed);

// A browser does not keep files from one page to the next.
export function lostFiles(form) {
  return (read(keyOf(form))?.files ?? []).filter((name) => !chosenIn(form).includes(name));
}

export function keep(form) {
  restore(form);
  form.addEventListener("input", () => remember(form));
  // The server has put a wording back, as it does after a comment.
  if (form.elements.original && "wording" in typedIn(form)) remember(form);
}

export function showUnplaced(forms) {
  const placed = forms.map(keyOf);
  for (const key of keysFrom("").filter((each) => !placed.includes(each))) {
    const { pages, typed } = read(key);
    const text = Object.values(typed).join("\n\n");
    if (!text || !pages.includes(location.pathname)) continue;
    const card = document.getElementById("typed").content.firstElementChild.cloneNode(true);
    card.querySelector("textarea").value = text;
    card.querySelector("button").addEventListener("click", () => (sessionStorage.removeItem(key), card.remove()));
    document.getElementById("typed").before(card);
  }
}

function typedIn(form) {
  const untouched = (box) => (box.name === "wording" ? form.elements.original.value : box.defaultValue);
  const boxes = [...form.querySelectorAll("textarea")].filter((box) => box.value.trim() !== untouched(box).trim());
  return Object.fromEntries(boxes.map((box) => [box.name, box.value]));
}

function remember(form) {
  const values = fieldsOf(form).map((field) => [field.name, field.type === "checkbox" ? field.checked : field.value]);
  // With `once`, so that a note which did get through is not stored again.
  values.push(["once", form.elements.once.value]);
  const stillShown = lostFiles(form).filter((name) => form.elements.content.value.includes(pictureOf(name)));
  const pages = [location.pathname, form.elements.back.value.split("?")[0]];
  const draft = { values, pages, typed: typedIn(form), files: [...chosenIn(form), ...stillShown] };
  sessionStorage.setItem(keyOf(form), JSON.stringify(draft));
}

function restore(form) {
  for (const [name, value] of read(keyOf(form))?.values ?? []) {
    const field = form.elements[name];
    const property = field?.type === "checkbox" ? "checked" : "value";
    if (!field || field[property] === value) continue;
    field[property] = value;
    if (name !== "once") field.closest("details")?.setAttribute("open", "");
  }
}
