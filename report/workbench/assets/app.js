// The page's state, the player and the keys. Every decision about an event comes from the server's trace.
import { onAddress, readAddress, writeAddress } from "./address.js";
import { buildControls, clearOutcome, radio, readControls, setControls, showOutcome, showReply } from "./controls.js";
import { $, html } from "./dom.js";
import { clearTotals, drawCurrent, drawEvents, drawTotals, drawWindows, markEvent } from "./panels.js";
import { drawStage } from "./stage.js";

let view;      // { scenario, settings, trace, at }: what is drawn
let wanted;    // the scenario that the controls belong to
let start;     // the step to show with the next trace: a number, "opening", or undefined to stay
let asking;    // aborts the requests for earlier settings, so that a slow answer cannot replace a newer one
let timer;

async function get(address, signal) {
  const response = await fetch(address, { signal });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function go(at) {
  if (!view) return;
  const end = view.trace.events.length;
  view.at = Math.min(Math.max(at, 0), end);
  Object.assign($("scrub"), { max: end, value: view.at });
  $("scrub").setAttribute("aria-valuetext", view.at < end ? `event ${view.at + 1} of ${end}` : "end of the log");
  for (const draw of [drawStage, drawCurrent, markEvent, drawWindows]) draw(view);
  writeAddress({ ...view.settings, step: view.at + 1, zoom: $("zoom").checked });
}

// nextLate returns the first step after from whose event is not on time, going round; or -1.
function nextLate(from) {
  const late = view.trace.steps.flatMap((s, i) => s.fate && s.fate !== "on time" && s.fate !== "filtered out" ? [i] : []);
  return late.find(i => i > from) ?? late[0] ?? -1;
}

// opening picks the event to show first: one that was lost, or late, or else the one with the longest lag.
function opening() {
  const lost = view.trace.remarks.find(r => r.code === "first_loss")?.step, lags = view.trace.events.map(e => e.arrival - e.time);
  return [lost, nextLate(-1), lags.indexOf(Math.max(...lags))].find(i => i >= 0);
}

async function retrace() {
  asking?.abort();
  asking = new AbortController();
  const { signal } = asking, scenario = wanted, settings = { scenario: scenario.id, ...readControls() };
  const ask = what => get(`/api/${what}?${new URLSearchParams(settings)}`, signal)
    .catch(() => ({ problem: "The workbench does not answer. Is latelab still running?" }));
  document.body.setAttribute("aria-busy", true);
  $("whole").textContent = "";
  const reply = await ask("trace"), { trace } = reply;
  if (signal.aborted) return;
  showReply(reply);
  document.body.classList.toggle("stale", !trace);
  if (trace) {
    const at = start ?? view.at;
    view = { scenario, settings, trace };
    start = undefined;
    showOutcome(trace);
    drawTotals(view);
    drawEvents(view);
    $("next-late").disabled = nextLate(-1) < 0;
    go(at === "opening" ? opening() : at);
  } else {
    clearOutcome();
    clearTotals();
  }
  document.body.setAttribute("aria-busy", false);
  if (!trace || !scenario.own) return;
  $("whole").textContent = "Replaying the whole log…";
  const whole = await ask("whole");
  if (!signal.aborted) $("whole").textContent = whole.whole ?? whole.problem;
}

// choose shows a scenario with its first settings, or with those of an address.
function choose(scenario, saved = {}) {
  pause();
  wanted = scenario;
  start = /^\d+$/.test(saved.step) ? saved.step - 1 : "opening";
  for (const input of $("scenarios").querySelectorAll("input")) input.checked = input.value === scenario.id;
  $("source").textContent = scenario.simulated ? "simulated" : "logged";
  $("about").textContent = scenario.about;
  $("hint").textContent = scenario.hint;
  $("warnings").replaceChildren(...scenario.warnings.map(warning => html("li", {}, html("b", {}, "Warning: "), warning)));
  $("zoom").checked = scenario.count > 60 && saved.zoom !== "false";
  $("zoom-label").hidden = scenario.count <= 60;
  setControls(scenario, saved);
  retrace();
}

function pause() {
  timer = clearInterval(timer);
  $("play").textContent = "Play";
  $("verdict").setAttribute("aria-live", "polite");
}

function playOrPause() {
  if (timer) return pause();
  const end = view.trace.events.length;
  if (view.at === end) go(0);
  $("play").textContent = "Pause";
  $("verdict").setAttribute("aria-live", "off");
  timer = setInterval(() => {
    go(view.at + 1);
    if (view.at === end) pause();
  }, end > 60 ? 200 : 550);
}

function jump(at) {
  pause();
  go(at);
}

// stopHere stops the job as the current event arrives: for as long as before, or else for two windows.
function stopHere() {
  const { events, seconds } = view.trace, length = $("down").value.split("/")[1] || `${Math.ceil(2 * seconds.size) || 60}s`;
  $("down").value = `${events[Math.min(view.at, events.length - 1)].stamp}/${length}`;
  retrace();
}

// copyCommand selects the command too, for a browser that will not give the page its clipboard.
async function copyCommand() {
  getSelection().selectAllChildren($("command"));
  $("copy").textContent = await navigator.clipboard.writeText($("command").textContent).then(() => "Copied", () => "Selected");
}

const actions = {
  ArrowLeft: () => jump(view.at - 1), ArrowRight: () => jump(view.at + 1), Home: () => jump(0), End: () => jump(Infinity),
  n: () => { if (nextLate(view.at) >= 0) jump(nextLate(view.at)); }, " ": playOrPause,
};

// keepers selects the controls that keep a key for themselves. Radio buttons do not: ↑ and ↓ move among them.
function keepers(key) {
  if (key.toLowerCase() === "n") return "[type=text], select";
  if (key === " ") return "[type=text], select, [type=checkbox], button";
  return "[type=text], select, [type=range], .scroll";
}

function onKey(e) {
  const action = actions[e.key === "N" ? "n" : e.key];
  if (!view || !action || e.altKey || e.ctrlKey || e.metaKey || e.target.matches(keepers(e.key))) return;
  e.preventDefault();
  action();
}

function listen(scenarios) {
  for (const [id, key] of [["back", "ArrowLeft"], ["forward", "ArrowRight"], ["play", " "], ["next-late", "n"]]) {
    $(id).addEventListener("click", () => view && actions[key]());
  }
  for (const id of ["stage", "events", "remarks"]) {
    $(id).addEventListener("click", e => {
      const step = e.target.closest("[data-step]")?.dataset.step;
      if (step) jump(Number(step));
      e.target.closest(".scroll")?.blur(); // or the arrow keys would scroll it
    });
  }
  $("scrub").addEventListener("input", () => jump($("scrub").valueAsNumber));
  $("zoom").addEventListener("change", () => view && go(view.at));
  $("reset").addEventListener("click", () => choose(wanted, view?.scenario === wanted ? { step: view.at + 1 } : {}));
  $("stop-here").addEventListener("click", () => view && stopHere());
  $("copy").addEventListener("click", copyCommand);
  $("scenarios").addEventListener("change", e => choose(scenarios.find(s => s.id === e.target.value)));
  addEventListener("keydown", onKey);
  addEventListener("resize", () => view && drawStage(view));
}

const menu = await get("/api/scenarios"), { scenarios } = menu;
$("scenarios").append(...scenarios.map(s => radio("scenario", s.id, s.title)));
buildControls(menu, retrace);
listen(scenarios);

function followAddress() {
  const saved = readAddress(), named = scenarios.find(s => s.id === saved.scenario);
  choose(named ?? scenarios[0], named ? saved : {});
}
onAddress(followAddress);
followAddress();
