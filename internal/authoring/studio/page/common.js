// Utilities for all modules of the page. createElement inserts strings as text nodes, so they are never parsed as HTML.

export const getElement = (id) => document.getElementById(id);

export function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

// On failure, callAPI rejects with an Error that has the task's line number and the HTTP status.
export async function callAPI(endpoint, body = {}) {
  const response = await fetch(`api/${endpoint}`, { method: "POST", body: JSON.stringify(body) }).catch(() => {
    throw new Error("Cannot connect to the studio. Copy the draft from this page, restart the studio, and open its new URL.");
  });
  const result = await response.json();
  if (!response.ok) throw Object.assign(new Error(result.message), { line: result.line, status: response.status });
  return result;
}

export function showStatus(message, className = "") {
  Object.assign(getElement("status"), { textContent: message, className });
}

addEventListener("unhandledrejection", (event) => showStatus(event.reason.message, "error"));

// The labels of the last valid draft.
export const task = { classes: [], entities: [], layers: {} };
export const listLabels = () => [...task.classes, ...task.entities];

const hueCount = 8; // studio.css defines .hue0 to .hue7

export function getHueClass(label) {
  const index = listLabels().indexOf(label);
  return index < 0 ? "" : `hue${index % hueCount}`;
}

export const createChip = (label, text = label) => createElement("span", { className: `chip ${getHueClass(label)}` }, text);
export const formatPercent = (fraction) => `${(100 * fraction).toFixed(1)}%`;
export const formatSigned = (value) => (value < 0 ? "−" : "+") + Math.abs(value).toFixed(2);
