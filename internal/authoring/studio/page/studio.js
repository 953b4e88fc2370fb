// The entry module. It connects the editor to the LF table, the plots, the suggestions and the files.
import { callAPI, createChip, createElement, formatPercent, getElement, getHueClass, showStatus, task } from "./common.js";
import * as editor from "./editor.js";
import * as records from "./records.js";

let savedText = ""; // the content of the task file when it was last read or written
let appliedText = null;
let isApplying = false;
let paths = {};
let lineByLF = {};

const isDirty = () => editor.getText() !== savedText;
const getBaseName = (path) => path.split(/[\\/]/).at(-1);

function updateDirtyIndicator() {
  getElement("dirty").hidden = !isDirty();
}

function renderView(view) {
  Object.assign(task, { classes: view.classes, entities: view.entities, layers: view.layers });
  lineByLF = view.lines;
  getElement("name").textContent = view.name;
  getElement("labels").textContent = `Labels by ${view.labels}`;
  // The server renders these fragments with html/template, which escapes all task and record text.
  for (const [id, html] of Object.entries(view.html)) getElement(id).innerHTML = html;
  const lfNames = [...getElement("table").querySelectorAll("[data-lf]")].map((row) => row.dataset.lf);
  records.selectLF(lfNames.includes(records.getSelectedLF()) ? records.getSelectedLF() : "");
}

async function renderDraftView(view) {
  renderView(view);
  editor.showDiagnostics(view.warnings, "warning");
  await records.refreshList();
}

// applyDraft requires no debounce timer: at most one request is in flight, and the next includes all edits made meanwhile.
async function applyDraft() {
  updateDirtyIndicator();
  if (isApplying) return;
  isApplying = true;
  while (appliedText !== editor.getText()) {
    appliedText = editor.getText();
    try {
      await renderDraftView(await callAPI("edit", { text: appliedText }));
    } catch (error) {
      editor.showDiagnostics([error], "error");
    }
  }
  isApplying = false;
}

async function openTask() {
  ({ text: savedText, paths } = await callAPI("open"));
  Object.assign(getElement("path"), { textContent: getBaseName(paths.task), title: paths.task });
  getElement("conflict").hidden = true;
  editor.setText(savedText);
  await applyDraft();
}

async function saveTask() {
  const text = editor.getText();
  try {
    await callAPI("save", { text, base: savedText });
  } catch (error) {
    getElement("conflict").hidden = error.status !== 409;
    throw error;
  }
  savedText = text;
  getElement("conflict").hidden = true;
  updateDirtyIndicator();
  showStatus(`Saved ${paths.task}.`);
}

async function overwriteTask() {
  ({ text: savedText } = await callAPI("open"));
  await saveTask();
}

async function fitDraft(endpoint) {
  getElement("fit").disabled = getElement("suggest").disabled = true;
  showStatus("Fitting… The first fit embeds every record; later fits use the cached vectors.", "busy");
  try {
    const response = await callAPI(endpoint, { text: editor.getText() });
    await renderDraftView(response.view);
    return response;
  } catch (error) {
    if (error.line) editor.showDiagnostics([error], "error");
    throw error;
  } finally {
    getElement("fit").disabled = getElement("suggest").disabled = false;
  }
}

async function fitModel() {
  await saveTask();
  const { summary } = await fitDraft("fit");
  const notes = summary.notes.map((note) => ` Note: ${note}.`).join("");
  showStatus(`Wrote ${paths.model}: model ${summary.model}, fitted on ${summary.rows} records and ${summary.gold_rows} with gold.${notes}`);
}

async function loadSuggestions() {
  const { suggestions } = await fitDraft("suggest");
  getElement("suggestions").replaceChildren(...suggestions.map(renderSuggestion));
  showStatus(suggestions.length
    ? `${suggestions.length} suggestions. Review the examples before you accept one.`
    : "No phrase adds coverage with sufficient estimated precision.");
}

async function acceptSuggestion(suggestion, button) {
  const originalText = editor.getText();
  const { text, line } = await callAPI("accept", { text: originalText, suggestion });
  if (originalText !== editor.getText()) return showStatus("The task was edited during the request; accept the suggestion again.");
  Object.assign(button, { disabled: true, textContent: "Added" });
  editor.setText(text, line);
  showStatus(`Added “${suggestion.keyword}” on line ${line}.`);
  await applyDraft();
}

function renderSuggestion(suggestion) {
  const button = createElement("button", { className: "accept", onclick: () => acceptSuggestion(suggestion, button) }, "Accept");
  const statistics = [
    `${suggestion.new} new of ${suggestion.matches}`,
    `+${formatPercent(suggestion.new_coverage)} coverage`,
    `precision about ${Math.round(100 * suggestion.estimated_precision)}%`,
  ].join(" · ");
  return createElement("article", {},
    createElement("div", { className: "metadata" },
      createElement("b", {}, suggestion.keyword), createChip(suggestion.label), createElement("small", {}, statistics), button),
    suggestion.examples.map(({ before, match, after }) =>
      createElement("p", { className: "example" }, before, createElement("mark", { className: getHueClass(suggestion.label) }, match), after)));
}

const tabs = document.querySelectorAll("[role=tab]");
function selectTab(selectedTab) {
  for (const tab of tabs) {
    tab.ariaSelected = tab === selectedTab;
    getElement(tab.getAttribute("aria-controls")).hidden = tab !== selectedTab;
  }
  if (!getElement("suggestions-pane").hidden && !getElement("suggestions").hasChildNodes()) getElement("suggest").click();
}
for (const tab of tabs) tab.addEventListener("click", () => selectTab(tab));

function toggleLFSelection(event) {
  const name = event.target.closest("[data-lf]")?.dataset.lf;
  if (!name || (event.key && event.key !== "Enter")) return;
  records.selectLF(name === records.getSelectedLF() ? "" : name);
  editor.scrollToLine(lineByLF[name]);
  selectTab(tabs[0]);
  records.resetList();
}

getElement("table").addEventListener("click", toggleLFSelection);
getElement("table").addEventListener("keydown", toggleLFSelection);
getElement("text").addEventListener("input", applyDraft);
getElement("save").addEventListener("click", saveTask);
getElement("fit").addEventListener("click", fitModel);
getElement("suggest").addEventListener("click", loadSuggestions);
getElement("reload").addEventListener("click", openTask);
getElement("overwrite").addEventListener("click", overwriteTask);
addEventListener("goldchange", ({ detail: view }) => {
  renderView(view);
  showStatus(`Gold records in ${paths.gold}: ${view.marked}.`);
});
addEventListener("beforeunload", (event) => isDirty() && event.preventDefault());
addEventListener("keydown", (event) => {
  const button = (event.ctrlKey || event.metaKey) && { s: getElement("save"), Enter: getElement("fit") }[event.key];
  if (!button) return;
  event.preventDefault();
  button.click();
});

await openTask();
showStatus("The table updates as you edit the task. Click an LF to list its matches.");
