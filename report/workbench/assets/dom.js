// Builders for elements. Text goes in as text nodes only, so that nothing from a log is read as markup.

export const $ = id => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Each fate has a shape as well as a colour.
const looks = {
  "on time": ["on-time", "M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0"],
  "late but accepted": ["accepted", "M0-6.5L6.5 0 0 6.5-6.5 0z"],
  "lost from some windows": ["partly", "M0-6L6.5 5.5h-13z"],
  "dropped": ["dropped", "M-6-3.5L-3.5-6 0-2.5 3.5-6 6-3.5 2.5 0 6 3.5 3.5 6 0 2.5-3.5 6-6 3.5-2.5 0z"],
  "set aside": ["aside", "M-5-5h10v10h-10z"],
  "filtered out": ["filtered", "M-6-2h12v4h-12z"],
};

export const fateClass = fate => looks[fate]?.[0] ?? "end";

export const marker = (fate, x, y, scale = 1) =>
  svg("path", { class: "marker", d: looks[fate][1], transform: `translate(${x} ${y}) scale(${scale})` });

export const fateIcon = fate =>
  svg("svg", { class: `icon ${fateClass(fate)}`, viewBox: "-7 -7 14 14", "aria-hidden": true }, marker(fate, 0, 0));

export const plural = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

// standing looks up how a window stood after a step: undefined before it opens and once it has merged away.
export function standing(window, step) {
  const moment = window.history.findLast(m => m.step <= step);
  return moment?.state === "merged" ? undefined : moment;
}
