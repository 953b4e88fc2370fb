// Renders the explanation of one record's labels.
import { createChip, createElement, formatSigned } from "./common.js";

export function renderExplanation(explanation) {
  const attributions = explanation.sentences ?? (explanation.parts ? [explanation] : []);
  return createElement("div", { className: "explanation" }, attributions.map(renderAttribution), explanation.tokens && renderTokenTable(explanation.tokens));
}

function renderAttribution({ status, parts, text, label, against, score, scale }) {
  if (status === "no_votes") return createElement("p", {}, "No LF votes on this text. After fitting, the default model also uses word features.");
  const maxWeight = Math.max(...parts.map((part) => Math.abs(part.weight)), 1e-9);
  const caption = createElement("caption", {},
    text && createElement("q", {}, text), createChip(label), " against ", createChip(against), ` ${formatSigned(score)} `,
    createElement("small", {}, `in ${scale}`));
  return createElement("table", {}, caption, parts.map((part) => renderPart(part, maxWeight)));
}

function renderPart({ kind, name, label, matches = [], weight }, maxWeight) {
  const bar = createElement("i", { className: weight < 0 ? "negative" : "positive" });
  bar.style.width = `${(50 * Math.abs(weight)) / maxWeight}%`;
  return createElement("tr", {},
    createElement("td", {}, createElement("small", {}, kind)),
    createElement("td", {}, createElement("bdi", {}, name), " ", label && createChip(label), matches.map((match) => createElement("q", {}, match))),
    createElement("td", { className: "weight" }, bar),
    createElement("td", { className: "number" }, formatSigned(weight)));
}

const formatPart = (part) => `${part.kind === "vote" ? `${part.name} (${part.label})` : part.kind} ${formatSigned(part.weight)}`;

// The table omits tokens that have no vote and are labeled O with at least this confidence.
const minOmittedConfidence = 0.99;

function renderTokenTable(tokens) {
  const visibleTokens = tokens.filter(({ label, confidence, parts }) =>
    label !== "O" || confidence < minOmittedConfidence || parts.some((part) => part.kind === "vote"));
  const header = createElement("tr", {}, ["Token", "Label", "Confidence", "Parts"].map((title) => createElement("th", {}, title)));
  const footnote = `${tokens.length - visibleTokens.length} more tokens have no vote and are outside any entity.`;
  return createElement("table", {},
    visibleTokens.length > 0 && createElement("thead", {}, header),
    visibleTokens.map((token) => createElement("tr", {},
      createElement("td", {}, token.text),
      createElement("td", {}, createChip(token.label)),
      createElement("td", {}, token.confidence.toFixed(2)),
      createElement("td", {}, createElement("small", {}, `against ${token.against}: `), token.parts.map(formatPart).join(", ")))),
    createElement("tr", {}, createElement("td", { colSpan: 4 }, createElement("small", {}, footnote))));
}
