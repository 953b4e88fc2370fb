// The record list, with filters, explanations and gold annotation.
import { callAPI, createChip, createElement, getElement, getHueClass, listLabels, showStatus, task } from "./common.js";
import { renderExplanation } from "./explanation.js";

const pageSize = 40;
const list = getElement("records");
let records = [];
let totalCount = 0;
let currentIndex = 0;
let limit = pageSize;
let selectedLF = "";
let lastRequestID = 0;

export const getSelectedLF = () => selectedLF;

export function selectLF(name) {
  selectedLF = name;
  Object.assign(getElement("selected-lf"), { hidden: !name, textContent: `${name} ✕` });
  for (const row of getElement("table").querySelectorAll("[data-lf]")) row.classList.toggle("selected", row.dataset.lf === name);
}

export async function refreshList() {
  const requestID = ++lastRequestID;
  const response = await callAPI("records", { filter: getElement("filter").value, lf: selectedLF, search: getElement("search").value, limit });
  if (requestID !== lastRequestID) return; // the response is stale
  ({ records, total: totalCount } = response);
  currentIndex = Math.max(0, Math.min(currentIndex, records.length - 1));
  getElement("total").textContent = `${totalCount.toLocaleString("en")} ${totalCount === 1 ? "record" : "records"}`;
  list.replaceChildren(...records.map(renderRecord));
  if (totalCount === 0) list.append(createElement("p", { className: "empty" }, "No record matches the filter."));
  if (totalCount > limit) list.append(createElement("button", { className: "load-more", onclick: loadNextPage }, "Show more"));
  renderShortcuts();
}

export function resetList() {
  currentIndex = 0;
  limit = pageSize;
  list.scrollTop = 0;
  return refreshList();
}

function loadNextPage() {
  limit += pageSize;
  return refreshList();
}

const getDisplayedSpans = (record) => record.gold?.spans ?? record.spans;

// renderHighlightedText splits the text at every match and span boundary. Span labels are CSS generated content,
// so selection offsets count only the record's text.
function renderHighlightedText(record) {
  const spans = getDisplayedSpans(record);
  const matches = record.matches.filter((match) => (selectedLF ? match.lf === selectedLF : match.label !== "O"));
  const boundaries = [...new Set([0, record.text.length, ...[...matches, ...spans].flatMap(({ start, end }) => [start, end])])].sort((a, b) => a - b);
  return boundaries.slice(1).map((end, i) => {
    const containsSegment = (range) => range.start <= boundaries[i] && end <= range.end;
    const segmentMatches = matches.filter(containsSegment);
    const span = spans.findLast(containsSegment); // the innermost of nested spans
    const endingSpans = spans.filter((other) => other.end === end);
    let segment = record.text.slice(boundaries[i], end);
    if (segmentMatches.length) {
      const title = segmentMatches.map((match) => `${match.lf}: ${match.label}`).join("\n");
      segment = createElement("mark", { className: getHueClass(segmentMatches[0].label), title }, segment);
    }
    if (span) segment = createElement("span", { className: `entity ${getHueClass(span.label)}` }, segment);
    if (endingSpans.length) segment.dataset.label = endingSpans.map(({ label }) => label).reverse().join(" ");
    return segment;
  });
}

function renderClass({ label, confidence, status }) {
  return label ? createChip(label, `${label} ${confidence.toFixed(2)}`) : createChip("", status.replace("_", " "));
}

function renderRecord(record, index) {
  const votes = new Map(record.matches.filter((match) => match.label !== "O").map((match) => [`${match.lf} ${match.label}`, match]));
  const goldSummary = record.gold && [record.gold.label, record.gold.spans && `${record.gold.spans.length} spans`].filter(Boolean).join(", ");
  return createElement("article", { className: index === currentIndex ? "current" : "", onclick: () => selectRecord(index) },
    createElement("p", { className: "text", dir: "auto" }, renderHighlightedText(record)),
    createElement("div", { className: "metadata" },
      record.classes.map(renderClass),
      goldSummary && createElement("span", { className: "chip gold" }, `gold: ${goldSummary}`),
      [...votes.values()].map(({ lf, label }) => createElement("small", { className: `vote ${getHueClass(label)}`, title: `votes ${label}` }, lf)),
      createElement("small", { className: "id" }, record.id),
      createElement("button", { className: "explain-button", onclick: () => toggleExplanation(index) }, "Explain")));
}

function selectRecord(index) {
  if (!records[index]) return;
  list.children[currentIndex].classList.remove("current");
  currentIndex = index;
  list.children[currentIndex].classList.add("current");
}

async function moveSelection(offset) {
  if (currentIndex + offset === records.length && totalCount > records.length) await loadNextPage();
  selectRecord(currentIndex + offset);
  list.children[currentIndex].scrollIntoView({ block: "nearest" });
}

async function toggleExplanation(index) {
  const article = list.children[index];
  const explanation = article.querySelector(".explanation");
  if (explanation) return explanation.remove();
  article.append(renderExplanation(await callAPI("explain", { index: records[index].index })));
  article.scrollIntoView({ block: "nearest" });
}

async function updateAnnotation(changes) {
  const record = records[currentIndex];
  const response = await callAPI("mark", { index: record.index, ...record.gold, ...changes });
  const index = records.indexOf(record); // the list may have been refreshed during the request
  if (index >= 0) {
    records[index] = response.record;
    list.children[index].replaceWith(renderRecord(response.record, index));
  }
  dispatchEvent(new CustomEvent("goldchange", { detail: response.view }));
}

// assignLabel assigns a class to the current record, or an entity to the selected text.
async function assignLabel(label) {
  if (task.classes.includes(label)) {
    await updateAnnotation({ label });
    return moveSelection(1);
  }
  const textElement = list.children[currentIndex].querySelector(".text");
  const selection = getSelection();
  if (selection.isCollapsed || !textElement.contains(selection.anchorNode) || !textElement.contains(selection.focusNode)) {
    return showStatus(`Select the text of the ${label} span in this record first.`);
  }
  const selectedRange = selection.getRangeAt(0);
  const prefixRange = new Range();
  prefixRange.setStart(textElement, 0);
  prefixRange.setEnd(selectedRange.startContainer, selectedRange.startOffset);
  const start = prefixRange.toString().length;
  const end = start + selectedRange.toString().length;
  const isInOtherLayer = (span) => label !== "O" && task.layers[span.label] !== task.layers[label];
  const disjointSpans = getDisplayedSpans(records[currentIndex]).filter((span) => span.end <= start || end <= span.start || isInOtherLayer(span));
  return updateAnnotation({ spans: label === "O" ? disjointSpans : [...disjointSpans, { start, end, label }] });
}

async function confirmLabels() {
  const record = records[currentIndex];
  const label = record.gold?.label || (record.classes.length === 1 ? record.classes[0].label : "");
  await updateAnnotation({ label, spans: task.entities.length ? getDisplayedSpans(record) : null });
  return moveSelection(1);
}

// Labels after the ninth have a button but no key.
function listCommands() {
  return [
    ...listLabels().map((label, i) => ({ key: i < 9 ? `${i + 1}` : "", caption: label, action: () => assignLabel(label) })),
    ...(task.entities.length ? [{ key: "0", caption: "no entity", action: () => assignLabel("O") }] : []),
    { key: "y", caption: "confirm", action: confirmLabels },
    { key: "x", caption: "unmark", action: () => updateAnnotation({ label: "", spans: null }) },
    { key: "e", caption: "explain", action: () => toggleExplanation(currentIndex) },
    { key: "j", caption: "next", action: () => moveSelection(1) },
    { key: "k", caption: "previous", action: () => moveSelection(-1) },
  ];
}

// Actions run sequentially, so that rapid key presses annotate consecutive records.
let actionQueue = Promise.resolve();
function enqueueAction(action) {
  actionQueue = actionQueue.then(() => records[currentIndex] && action()).catch((error) => showStatus(error.message, "error"));
}

function renderShortcuts() {
  const buttons = listCommands().map(({ key, caption, action }) => createElement("button", {
    className: getHueClass(caption),
    onclick: () => enqueueAction(action),
    onmousedown: (event) => event.preventDefault(), // preserves the text selection
  }, key && createElement("kbd", {}, key), caption));
  getElement("shortcuts").replaceChildren(createElement("small", {}, "Mark gold"), ...buttons);
}

addEventListener("keydown", (event) => {
  if (getElement("records-pane").hidden || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("textarea, input, select")) return;
  const pressedKey = { ArrowDown: "j", ArrowUp: "k" }[event.key] ?? event.key;
  const command = listCommands().find(({ key }) => key === pressedKey);
  if (!command) return;
  event.preventDefault();
  enqueueAction(command.action);
});

getElement("search").addEventListener("input", resetList);
getElement("filter").addEventListener("change", () => {
  getElement("filter").blur(); // shortcuts are disabled while the select element has focus
  resetList();
});
getElement("selected-lf").addEventListener("click", () => {
  selectLF("");
  resetList();
});
