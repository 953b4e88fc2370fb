// The task editor, with line numbers and diagnostics. A textarea cannot style single lines, so a transparent
// textarea overlays a styled copy of its lines that wraps identically.
import { createElement, getElement } from "./common.js";

const textarea = getElement("text");
let diagnostics = [];
let activeLine = 0;

export const getText = () => textarea.value;

export function setText(text, line) {
  textarea.value = text;
  renderLines();
  if (line) scrollToLine(line);
}

export function scrollToLine(line) {
  activeLine = line;
  renderLines();
  const editor = getElement("editor");
  editor.scrollTop = getElement("lines").children[line - 1]?.offsetTop - editor.clientHeight / 3;
}

function focusLine(line) {
  const offset = getText().split("\n", line - 1).reduce((sum, content) => sum + content.length + 1, 0);
  textarea.focus();
  textarea.setSelectionRange(offset, offset);
  scrollToLine(line);
}

// severity is "error" or "warning".
export function showDiagnostics(newDiagnostics, severity) {
  diagnostics = newDiagnostics;
  getElement("task").className = diagnostics.length ? `has-${severity}` : "";
  getElement("diagnostics").replaceChildren(...diagnostics.map(({ line, message }) =>
    createElement("button", { onclick: () => focusLine(line || 1) }, line > 0 && createElement("b", {}, `Line ${line} `), message)));
  renderLines();
}

function renderLines() {
  getElement("lines").replaceChildren(...getText().split("\n").map((content, i) => {
    const row = createElement("div", {}, content);
    row.dataset.line = i + 1;
    row.classList.toggle("comment", /^\s*#/.test(content));
    row.classList.toggle("active", activeLine === i + 1);
    row.classList.toggle("invalid", diagnostics.some(({ line }) => line === i + 1));
    return row;
  }));
  textarea.scrollTop = 0; // inserting a line scrolls the textarea before the copy is resized
}

textarea.addEventListener("input", () => {
  activeLine = 0;
  renderLines();
});
textarea.addEventListener("keydown", (event) => {
  if (event.key === "Escape") textarea.blur();
  if (event.key !== "Enter" || event.ctrlKey || event.metaKey || event.isComposing) return;
  event.preventDefault();
  const [indent] = getText().slice(0, textarea.selectionStart).split("\n").at(-1).match(/^ */);
  document.execCommand("insertText", false, `\n${indent}`); // unlike assigning value, this preserves the undo history
});
