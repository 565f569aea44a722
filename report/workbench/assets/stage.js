// The picture: windows above the event-time line, the arrival line below, and each event joined across them.
import { $, fateClass, marker, plural, standing, svg } from "./dom.js";

const side = 14, laneHeight = 26, mostLanes = 12;

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `600 12px ${getComputedStyle(document.body).fontFamily}`;
const textWidth = text => ruler.measureText(text).width;

// inView returns the indexes of the events to fit on the stage. Zoomed, it turns a page at a time, so that the picture holds still.
function inView(count, at, zoomed, width) {
  if (!zoomed) return [0, count];
  const page = Math.max(8, Math.round(width / 28));
  const first = Math.floor(Math.min(at, count - 1) / page) * page;
  return [Math.max(0, first - (page >> 1)), Math.min(count, first + page + (page >> 2))];
}

// extent spans some values, but for those so far from the rest that they would squash them. These are drawn at the edge.
function extent(values, least) {
  const sorted = values.toSorted((a, b) => a - b), tenth = Math.floor(sorted.length / 10);
  const low = sorted[tenth], high = sorted.at(-1 - tenth), reach = 3 * Math.max(high - low, least);
  const near = reach > 0 ? sorted.filter(v => v >= low - reach && v <= high + reach) : sorted;
  return [near[0], near.at(-1)];
}

// scales gives both lines one scale, so that a slope shows a lag. Under a long steady lag, each line shows its own stretch of it.
function scales(events, width) {
  let arrivals = extent(events.map(e => e.arrival), 0);
  let times = extent(events.map(e => e.time), arrivals[1] - arrivals[0]);
  const both = [Math.min(times[0], arrivals[0]), Math.max(times[1], arrivals[1])];
  let length = Math.max(times[1] - times[0], arrivals[1] - arrivals[0]);
  if (both[1] - both[0] <= 3 * length || length === 0) [times, arrivals, length] = [both, both, both[1] - both[0]];
  length = (length || 1) * 1.06;
  return [times, arrivals].map(([low, high]) => {
    const from = (low + high - length) / 2;
    const x = t => Math.min(width - side, Math.max(side, side + (t - from) / length * (width - 2 * side)));
    return { x, from, to: from + length };
  });
}

function axis(scale, y, labelY, origin, width) {
  const day = 86400, length = scale.to - scale.from;
  const steps = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, day, 2 * day, 7 * day, 14 * day];
  const least = length / (width / (length > day || length < 1 ? 96 : 76)), step = steps.find(s => s >= least) ?? Math.ceil(least / (28 * day)) * 28 * day;
  const parts = [svg("path", { class: "axis", d: `M${side} ${y}H${width - side}` })];
  const first = Math.ceil((origin + scale.from) / step);
  for (let i = 0; i < 40 && (first + i) * step <= origin + scale.to; i++) {
    const t = (first + i) * step, x = scale.x(t - origin), [date, clock] = (new Date(Math.round(t * 1000)).toJSON() ?? "T").split("T");
    const label = step >= day || clock.startsWith("00:00:00.000") ? date : clock.slice(0, step < 0.1 ? 12 : step < 1 ? 10 : step < 60 ? 8 : 5);
    parts.push(svg("path", { class: "axis", d: `M${x} ${y - 4}v8` }));
    if (x > textWidth(label) / 2 && x < width - textWidth(label) / 2) parts.push(svg("text", { class: "tick", x, y: labelY }, label));
  }
  return parts;
}

// pack gives each window a lane in which it never overlaps another, at any step, so that none jumps about.
function pack(windows) {
  const gone = w => w.history.at(-1).state === "merged" ? w.history.at(-1).step : Infinity;
  const clash = (a, b) => a.start <= b.end && b.start <= a.end && (a.start < b.end && b.start < a.end || a.start === b.start) &&
    a.history[0].step < gone(b) && b.history[0].step < gone(a);
  const lanes = [];
  for (const own of Map.groupBy(windows, w => w.owner).values()) {
    const first = lanes.length;
    for (const w of own) {
      const free = lanes.slice(first).find(lane => !lane.some(other => clash(w, other)));
      if (free) free.push(w); else lanes.push([w]);
    }
    if (lanes.length > 4 * mostLanes) break;
  }
  return lanes;
}

// lanesOf shows every key's windows if they fit, and otherwise those of the current event's key.
function lanesOf({ trace, at }, scale) {
  const seen = trace.windows.filter(w => w.end >= scale.from && w.start <= scale.to), key = trace.events[Math.min(at, trace.events.length - 1)].owner;
  const all = pack(seen);
  if (all.length <= 5 || seen.every(w => w.key === key)) return { lanes: all.slice(0, mostLanes), title: "windows" };
  return { lanes: pack(seen.filter(w => w.key === key)).slice(0, mostLanes), title: `windows of ${key}` };
}

function windowBar(w, now, x, y, current) {
  const left = x(w.start) + 1, width = Math.max(x(w.end) - left - 1, 4), count = plural(now.count, "event");
  const owner = w.owner ? `${w.owner}: ` : "";
  const label = [`${owner}${now.state} · ${count}`, `${owner}${now.state} · ${now.count}`, `${now.state} · ${now.count}`, `${now.count}`].find(s => textWidth(s) < width);
  return svg("g", { class: `window ${now.state}${current ? " current" : ""}` }, svg("title", {}, `${owner}${w.text}, ${now.state}, ${count}`),
    svg("rect", { x: left, y, width, height: laneHeight - 4, rx: 5 }), svg("text", { x: left + width / 2, y: y + 15 }, label ?? ""));
}

// flag is a label on a pole, kept inside the stage.
function flag(kind, x, top, bottom, labelY, label, width) {
  const half = textWidth(label) / 2 + 10, middle = Math.min(width - half - 2, Math.max(half + 2, x));
  return svg("g", { class: `flag ${kind}` }, svg("path", { d: `M${x} ${top}V${bottom}` }),
    svg("rect", { x: middle - half, y: labelY, width: 2 * half, height: 20, rx: 10 }), svg("text", { x: middle, y: labelY + 14 }, label));
}

function eventLines({ trace, at }, [first, end], [time, arrival], top, bottom, scale) {
  const drawn = [];
  trace.events.forEach((e, i) => {
    if (i < first || i >= end) return;
    const fate = trace.steps[i].fate, from = time.x(e.time), to = arrival.x(e.arrival), d = `M${from} ${top}L${to} ${bottom}`;
    const size = i === at ? 1.35 : scale, ring = y => svg("circle", { class: "ring", cx: y === top ? from : to, cy: y, r: 13 });
    drawn.push([i === at ? 3 : i > at ? 0 : fate === "on time" ? 1 : 2,
      svg("g", { class: `event ${fateClass(fate)}${i > at ? " future" : ""}${i === at ? " current" : ""}`, "data-step": i },
        svg("title", {}, `${i + 1}: ${e.label}, lag ${e.lag}, ${fate}`), svg("path", { class: "grip", d }), svg("path", { class: "link", d }),
        ...(i === at ? [ring(top), ring(bottom)] : []), marker(fate, from, top, size), marker(fate, to, bottom, size))]);
  });
  return drawn.sort((a, b) => a[0] - b[0]).map(([, element]) => element);
}

export function drawStage(view) {
  const { scenario, trace, at } = view, step = trace.steps[at], event = trace.events[at];
  const stage = $("stage"), width = Math.max(stage.clientWidth, 240);
  const range = inView(trace.events.length, at, $("zoom").checked, width), shown = trace.events.slice(...range);
  const [time, arrival] = scales(shown, width), { lanes, title } = lanesOf(view, time);
  const lanesTop = 46, top = lanesTop + Math.max(lanes.length, 1) * laneHeight + 42, bottom = top + (width < 500 ? 104 : 132), height = bottom + 52;

  // An event is shown against the watermark that it met. The end of the log is shown as it was left.
  const mark = event ? step.before : step.after, markX = mark.ended ? width - side : mark.at === null ? side : time.x(mark.at);
  const parts = [svg("rect", { class: "behind", x: side, y: 26, width: markX - side, height: top - 26 })];
  if (event && step.after.at > mark.at && mark.at !== null) {
    parts.push(svg("rect", { class: "advance", x: markX, y: 26, width: time.x(step.after.at) - markX, height: top - 26 }));
  }
  parts.push(flag("watermark", markX, 22, top + 9, 3, `watermark ${mark.text}`, width));
  if (event) parts.push(flag("now", arrival.x(event.arrival), bottom, bottom + 30, bottom + 29, `arrives ${event.arrivalText}`, width));
  lanes.forEach((lane, i) => lane.forEach(w => {
    const now = standing(w, at), current = w.key === event?.owner && step.windows.some(p => p.start === w.start && p.end === w.end);
    if (now) parts.push(windowBar(w, now, time.x, lanesTop + i * laneHeight, current));
  }));
  // A window that closed before any of its events came has no bar of its own.
  const missed = step.windows.at(-1);
  if (missed && !lanes[0]?.some(w => standing(w, at) && w.start < missed.end && missed.start < w.end) && step.windows.length === 1 && lanes.length < 2 && !missed.taken) {
    parts.push(windowBar({ ...missed, owner: "" }, { state: "closed", count: 0 }, time.x, lanesTop, true));
  }
  parts.push(
    ...axis(time, top, top - 17, scenario.origin, width), ...axis(arrival, bottom, bottom + 24, scenario.origin, width),
    ...eventLines(view, range, [time, arrival], top, bottom, Math.min(1, Math.max(0.5, width / shown.length / 16))),
    ...[[title.slice(0, 44), 40], ["event time", top + 24], ["arrival time", bottom - 15]].map(([name, y]) => svg("text", { class: "name", x: side + 4, y }, name)));
  stage.setAttribute("height", height);
  stage.setAttribute("aria-label", `Event time above and arrival time below, each event joined across them. The watermark is ${mark.text}. The tables below give the same.`);
  stage.replaceChildren(...parts);
}
