// A file that is pasted or dropped on a form joins those that were chosen. A picture also gets its place in the text.
import { pictureOf } from "./drafts.js";

for (const chooser of document.querySelectorAll("input[type=file]")) {
  const form = chooser.form;
  const box = form.querySelector("textarea");
  const chosen = [];

  function take(files) {
    for (const file of [...files]) {
      const name = freeName(file.name);
      chosen.push(new File([file], name, { type: file.type }));
      if (box.value.includes(pictureOf(name))) continue;
      if (/^image\/(png|jpeg|gif|webp)$/.test(file.type)) insert(pictureOf(name));
      else if (!box.value.trim()) insert(name);
    }
    const all = new DataTransfer();
    for (const file of chosen) all.items.add(file);
    chooser.files = all.files;
    box.dispatchEvent(new Event("input", { bubbles: true }));
  }

  // Every pasted picture is called image.png.
  function freeName(name) {
    const taken = [...chosen.map((file) => file.name), ...JSON.parse(form.dataset.attached ?? "[]")];
    const isTaken = (each) => taken.some((other) => other.toLowerCase() === each.toLowerCase());
    let free = name;
    for (let number = 2; isTaken(free); number++) free = name.replace(/(\.[^.]*)?$/, `-${number}$1`);
    return free;
  }

  function insert(text) {
    const before = box.value.slice(0, box.selectionEnd);
    box.setRangeText(`${before && !before.endsWith("\n") ? "\n" : ""}${text}\n`, before.length, before.length, "end");
  }

  function takeFrom(event, transfer) {
    if (!transfer.files.length) return;
    event.preventDefault();
    take(transfer.files);
  }

  chooser.addEventListener("change", () => take(chooser.files));
  form.addEventListener("paste", (event) => takeFrom(event, event.clipboardData));
  form.addEventListener("drop", (event) => takeFrom(event, event.dataTransfer));
  form.addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}
