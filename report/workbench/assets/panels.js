// The current event, the totals and the two tables.
import { $, fateClass, fateIcon, html, plural, standing } from "./dom.js";

const fact = (name, ...value) => html("div", {}, html("dt", {}, name), html("dd", {}, ...value));

export function drawCurrent({ trace, at }) {
  const step = trace.steps[at], event = trace.events[at];
  $("current").className = `card ${fateClass(step.fate)}`;
  $("fate").replaceChildren(...(event ? [fateIcon(step.fate), step.fate] : ["end of the log"]));
  $("which").textContent = event ? `Event ${at + 1} of ${trace.events.length}: ${event.label}` : "";
  $("reason").replaceChildren(...step.reason.split(/ ([<>≤≥=]) /).map((part, i) => i % 2 ? html("b", {}, ` ${part} `) : part));
  $("happened").textContent = step.happened.length ? `Then: ${step.happened.join(" ")}` : "No result went out at this step.";
  if (!event) return $("facts").replaceChildren(fact("Watermark before", step.before.text));
  const windows = step.windows.slice(0, 3).map(w => w.taken ? html("span", {}, w.text) : html("span", { class: "refused" }, `${w.text}, too late`));
  if (step.windows.length > 3) windows.push(html("span", {}, `and ${step.windows.length - 3} more`));
  $("facts").replaceChildren(
    fact("Event time", event.timeText), fact("Arrival", event.arrivalText), fact("Lag", event.lag),
    ...(event.queued ? [fact("Of that, on the topic", event.queued)] : []), fact("Watermark before", step.before.text),
    ...(windows.length ? [fact(step.windows.length > 1 ? "Windows" : "Window", ...windows)] : []));
}

export function drawTotals({ trace }) {
  const always = ["on time", "late but accepted", "dropped"];
  $("totals").replaceChildren(
    ...trace.fates.filter(f => f.events > 0 || always.includes(f.fate)).map(f =>
      html("div", { id: `total-${fateClass(f.fate)}` }, html("dt", {}, fateIcon(f.fate), f.fate), html("dd", {}, f.events.toLocaleString("en")))),
    fact("revisions sent", trace.revisions.toLocaleString("en")),
    fact("median result delay", trace.delay || "–"));
  $("remarks").replaceChildren(...trace.remarks.map(r => html("li", { "data-code": r.code }, r.text,
    ...(r.step === null ? [] : [" ", html("button", { type: "button", "data-step": r.step }, "Show")]))));
  const last = trace.steps.length - 1;
  $("losses").replaceChildren(...trace.steps.flatMap((step, i) => {
    if (["", "on time", "late but accepted", "filtered out"].includes(step.fate)) return [];
    const tick = html("i", { class: fateClass(step.fate) });
    tick.style.left = `${100 * i / last}%`;
    return [tick];
  }));
}

// clearTotals takes away the figures of earlier settings.
export function clearTotals() {
  for (const figure of $("totals").querySelectorAll("dd")) figure.textContent = "–";
  for (const id of ["remarks", "losses"]) $(id).replaceChildren();
}

// drawEvents fills the table for a new trace. markEvent then follows the current step.
export function drawEvents({ scenario, trace }) {
  const columns = [["label", "event"], ["key", "key"], ["partition", "partition"], ["timeText", "event time"], ["arrivalText", "arrival"], ["lag", "lag"], ["value", "value"]]
    .filter(([field]) => trace.events.some(e => e[field] !== ""));
  const head = html("tr", {}, html("th", {}, "#"), html("th", {}, "fate"),
    ...columns.map(([field, title]) => html("th", {}, title, html("small", {}, scenario.columns[field] ?? ""))), html("th", {}, "watermark before"));
  const rows = trace.events.map((event, i) => {
    const step = trace.steps[i];
    return html("tr", { "data-step": i, class: fateClass(step.fate) }, html("td", {}, i + 1), html("td", { class: "fate" }, fateIcon(step.fate), step.fate),
      ...columns.map(([field]) => html("td", { title: event[field], class: field }, html("bdi", {}, event[field]))), html("td", {}, step.before.text));
  });
  $("events").replaceChildren(html("thead", {}, head), html("tbody", {}, ...rows));
}

// reveal scrolls a table's own box, and never the page.
function reveal(row) {
  if (!row) return;
  const box = row.closest(".scroll"), head = row.closest("table").tHead.offsetHeight;
  if (row.offsetTop - head < box.scrollTop || row.offsetTop + row.offsetHeight > box.scrollTop + box.clientHeight) {
    box.scrollTop = row.offsetTop - (box.clientHeight + head) / 2 + row.offsetHeight / 2;
  }
}

export function markEvent({ at }) {
  const rows = $("events").tBodies[0].rows;
  $("events").querySelector("[aria-current]")?.removeAttribute("aria-current");
  rows[at]?.setAttribute("aria-current", "step");
  reveal(rows[Math.min(at, rows.length - 1)]);
}

export function drawWindows({ trace, at }) {
  const most = 200;
  const live = trace.windows.map(w => ({ w, now: standing(w, at) })).filter(({ now }) => now);
  const owned = live.some(({ w }) => w.owner);
  const rows = live.slice(-most).map(({ w, now }) => html("tr", now.step === at ? { "aria-current": "step" } : {},
    html("td", {}, w.text), ...(owned ? [html("td", { title: w.owner }, w.owner)] : []),
    html("td", {}, html("span", { class: `state ${now.state}` }, now.state)), html("td", {}, now.count)));
  const titles = ["window", ...(owned ? ["of"] : []), "state", "events"];
  const rest = live.length > most ? [html("caption", {}, `${plural(live.length - most, "earlier window")} left out.`)] : [];
  $("windows").replaceChildren(...rest, html("thead", {}, html("tr", {}, ...titles.map(t => html("th", {}, t)))), html("tbody", {}, ...rows));
  reveal($("windows").querySelector("[aria-current]") ?? rows.at(-1));
}
