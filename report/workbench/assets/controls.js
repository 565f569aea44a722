// The settings form. The server lists its controls, reads their text, and says which of them apply.
import { $, html, plural } from "./dom.js";

// The window's controls are the page's own: together they make one setting.
const ofWindow = [
  { name: "size", label: "Size", box: "sizes" },
  { name: "slide", label: "Slide", box: "sizes", applies: kind => kind === "sliding" },
  { name: "offset", label: "Offset", help: "starts windows this much later", box: "sizes", applies: kind => kind !== "session" },
];
// These have a slider, which starts at this stop.
const sliders = { watermark: 0, lateness: 0, size: 1, slide: 1 };

export function radio(group, value, ...content) {
  return html("label", {}, html("input", { type: "radio", name: group, value }), html("span", {}, ...content));
}

const form = $("controls");
let scenario, controls;

function fieldOf({ name, kind, choices }) {
  if (kind === "bool") return html("input", { id: name, name, type: "checkbox", value: "true" });
  if (choices) return html("select", { id: name, name }, ...["", ...choices].map(value => html("option", { value }, value)));
  return html("input", { id: name, name, type: "text", maxlength: 64, spellcheck: false, autocapitalize: "off" });
}

function rowOf(control) {
  const { name, label, help = "", kind, choices } = control, field = fieldOf(control);
  const look = name in sliders ? "slid" : kind === "text" && !choices ? "wide" : "bare";
  const row = html("div", { id: `${name}-row`, class: `control ${look}` },
    html("label", { for: name }, html("span", { id: `${name}-name` }, label), " ", html("small", {}, help)), field);
  if (name in sliders) {
    const slider = html("input", { id: `${name}-slider`, type: "range", min: sliders[name], "aria-label": `${label} slider` });
    slider.addEventListener("input", () => { field.value = scenario.stops[slider.value].text; });
    row.append(html("div", { id: `${name}-sweep`, class: "sweep", "aria-hidden": true }), slider);
  }
  return row;
}

// buildControls makes the form, and calls changed whenever a setting moves.
export function buildControls(menu, changed) {
  $("engines").append(...menu.engines.map(e => radio("engine", e.name, e.title, html("small", { id: `loses-${e.name}` }))));
  $("kinds").append(...["tumbling", "sliding", "session"].map(kind => radio("kind", kind, kind)));
  controls = [...menu.controls, ...ofWindow];
  for (const control of controls) $(control.box ?? (control.name in sliders ? "waits" : "others")).append(rowOf(control));
  $("down-row").append(html("button", { id: "stop-here", type: "button", title: "Stop the job as the current event arrives" }, "Stop here"));
  // A text is read when it is entered, not while it is half typed.
  form.addEventListener("input", e => { if (e.target.type !== "text") changed(); });
  form.addEventListener("change", e => { if (e.target.type === "text") changed(); });
  form.addEventListener("submit", e => e.preventDefault());
}

export function setControls(next, settings) {
  scenario = next;
  for (const [name, first] of Object.entries(scenario.settings)) {
    const field = form.elements[name], value = settings[name] ?? first;
    if (field.type === "checkbox") field.checked = value === "true";
    else for (field.value of [first, value]); // the first stays, if no radio button has the other
  }
  for (const name in sliders) $(`${name}-slider`).max = scenario.stops.length - 1;
}

// readControls returns the settings that differ from the scenario's first, and shows the window's fields that apply.
export function readControls() {
  const data = new FormData(form), kind = data.get("kind");
  $("kind-row").hidden = scenario.rows;
  for (const { name, applies } of ofWindow) $(`${name}-row`).hidden = scenario.rows || applies?.(kind) === false;
  $("size-name").textContent = kind === "session" ? "Gap" : "Size";
  return Object.fromEntries(Object.entries(scenario.settings).map(([name]) => [name, data.get(name) ?? ""]).filter(([name, value]) => value !== scenario.settings[name]));
}

// showReply hides the controls that mean nothing for the job, and puts a problem at its field.
export function showReply({ hidden = [], problem = "", field }) {
  for (const { name, box } of controls) {
    if (!box) $(`${name}-row`).hidden = hidden.includes(name);
    $(name).ariaInvalid = name === field;
  }
  const row = $(`${field === "window" ? "size" : field}-row`);
  (row && !row.hidden ? row : $("engine-row")).append($("problem"));
  $("problem").textContent = problem;
}

// showOutcome puts each slider at the stop nearest to what the server read, shows in each empty
// field what it comes to, and shows what other stops and engines would lose.
export function showOutcome(trace) {
  for (const { name, choices } of controls) {
    if (choices) $(name).options[0].text = $(name).value ? "default" : `(${trace.inEffect[name]})`;
    else $(name).placeholder = trace.inEffect[name];
  }
  for (const name in sliders) {
    const slider = $(`${name}-slider`);
    const stop = scenario.stops.findIndex(s => s.text === $(name).value);
    slider.value = stop >= 0 ? stop : scenario.stops.findLastIndex(s => s.seconds <= trace.seconds[name]);
    slider.setAttribute("aria-valuetext", $(name).value || $(name).placeholder);
  }
  const most = Math.max(1, ...Object.values(trace.sweeps).flat());
  for (const [name, losses] of Object.entries(trace.sweeps)) {
    $(`${name}-sweep`).replaceChildren(...losses.map((lost, i) => {
      const bar = html("i", { class: lost > 0 ? "loses" : "", title: `${scenario.stops[i].text} loses ${plural(lost, trace.unit)}` });
      bar.classList.toggle("here", i === $(`${name}-slider`).valueAsNumber);
      Object.assign(bar.style, { height: `${lost > 0 ? 4 + 18 * lost / most : 2}px`, visibility: lost < 0 ? "hidden" : "" });
      return bar;
    }));
  }
  for (const input of form.elements.engine) {
    const lost = trace.losses[input.value];
    $(`loses-${input.value}`).textContent = lost < 0 ? "–" : lost;
    $(`loses-${input.value}`).className = lost > 0 ? "loses" : "";
  }
  $("note").textContent = trace.note;
  showCommand(trace.command);
}

function showCommand(command) {
  $("command").textContent = command;
  Object.assign($("copy"), { textContent: "Copy", disabled: !command });
}

// clearOutcome takes away the figures of earlier settings.
export function clearOutcome() {
  for (const element of form.querySelectorAll(".sweep i")) element.style.visibility = "hidden";
  for (const element of form.querySelectorAll("#engines small")) Object.assign(element, { textContent: "–", className: "" });
  $("note").textContent = "";
  showCommand("");
}
