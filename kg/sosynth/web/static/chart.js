// Chooses what a result's chart shows, and sorts its rows into panels and colours.

import { counted, html, svg } from "./common.js";
import { DAY, MOST_BANDS, extent, panel } from "./panel.js";

// The columns that the named queries use, in the order in which each role prefers them.
const VALUES = ["mean", "value", "steps", "minutes", "score", "steps_per_minute", "stance_share", "mean_seconds"];
const ACROSS = ["hour", "date", "week", "time", "series", "dataset", "origin", "subject"];
const COLOURS = ["dataset", "origin"];
// Rows that differ in one of these are of different series, and never share an axis or a mean.
const SERIES = ["property", "observed", "period", "unit", "metric", "series"];
const COOL = ["#0072b2", "#56b4e9", "#009e73", "#1c232b"];
const WARM = ["#d55e00", "#e69f00", "#cc79a7", "#7a4419"];
const MOST_PANELS = 24;

export function setUpChart(section, columns) {
  const numeric = columns.filter((column) => column.numeric && !column.name.endsWith("_seed"));
  section.hidden = !numeric.length || columns.length < 2;
  if (section.hidden) return;
  const named = (name) => columns.find((column) => column.name === name);
  const preferred = (names, among) => names.map(named).find((column) => among.includes(column));
  const value = preferred(VALUES, numeric) ?? numeric.at(-1);
  const others = columns.filter((column) => column !== value);
  const by = preferred(ACROSS, others) ?? others.find((column) => !column.numeric) ?? others[0];
  const form = section.querySelector("form");
  const offer = (name, among, chosen) =>
    form.elements[name].replaceChildren(
      ...among.map((each) => new Option(each.name, each.name, false, each === chosen)),
    );
  offer("value", numeric, value);
  offer("by", columns, by);
  offer("colour", columns, preferred(COLOURS, others));
  form.elements.colour.prepend(new Option("none", "", false, !preferred(COLOURS, others)));
  form.onchange = () => {
    const [value, by, colour] = ["value", "by", "colour"].map((name) => named(form.elements[name].value));
    const series = SERIES.map(named).filter((column) => column && ![value, by].includes(column));
    const choice = { value, by, colour, series, origin: named("origin"), means: form.elements.marks.value === "means" };
    section.querySelector("#drawing").replaceChildren(...chart(choice));
  };
  form.onchange();
}

function chart({ value, by, colour, series, origin, means }) {
  let kind = by.numeric
    ? "number"
    : by.cells.every((text) => /^(\d{4}-\d\d-\d\d(T.+)?)?$/.test(text))
      ? "time"
      : "text";
  const place = { number: parseFloat, time: localClock, text: String }[kind];
  const rows = value.cells
    .map((text, at) => ({
      x: place(by.cells[at]),
      y: parseFloat(text),
      group: colour?.cells[at] ?? "",
      origin: origin?.cells[at],
      title: series
        .map((column) => column.cells[at])
        .filter(Boolean)
        .join(" · "),
    }))
    .filter(({ x, y }) => Number.isFinite(y) && (kind === "text" || Number.isFinite(x)));
  if (!rows.length) return [html("p", { class: "empty" }, `No row has both ?${value.name} and ?${by.name}.`)];
  const groups = Map.groupBy(rows, (row) => row.group);
  const colours = coloursOf(groups);
  const aligned = kind === "time" && alignCalendars([...groups.values()]);
  if (aligned) kind = "number";
  const panels = [
    ...Map.groupBy(
      rows.filter((row) => colours.has(row.group)),
      (row) => row.title,
    ),
  ];
  const shown = panels.slice(0, MOST_PANELS);
  const most = (key) => Math.max(...shown.map(([, own]) => new Set(own.map(key)).size));
  const pooled =
    means && shown.some(([, own]) => new Set(own.map((row) => `${row.x}\t${row.group}`)).size < own.length);
  const remarks = [
    `${pooled ? "The mean of " : ""}?${value.name} by ?${by.name}${aligned ? ", in days since each one's first" : ""}.`,
    panels.length > MOST_PANELS && `Only the first ${MOST_PANELS} of ${counted(panels.length, "panel")} are drawn.`,
    groups.size > colours.size &&
      `Only ${colours.size} of the ${counted(groups.size, "value")} of ?${colour.name} are drawn.`,
    kind === "text" &&
      most((row) => row.x) > MOST_BANDS &&
      `Only the first ${MOST_BANDS} values of ?${by.name} are drawn.`,
  ];
  const swatch = (fill) => svg("svg", { width: 12, height: 12 }, svg("rect", { width: 12, height: 12, rx: 2, fill }));
  const legend = colour ? [...colours].map(([name, fill]) => html("span", {}, swatch(fill), name || "(empty)")) : [];
  const grid = html("div", { class: shown.length > 1 ? "panels of-320" : "lone" });
  const width = shown.length > 1 ? 340 : Math.min(760, document.querySelector("main").clientWidth - 24);
  grid.append(...shown.map(([title, own]) => panel(title || value.name, own, { kind, means, colours, width })));
  return [html("p", { class: "key" }, ...legend, html("small", {}, remarks.filter(Boolean).join(" "))), grid];
}

// A sample lies on a calendar of its own, years from its source's. Groups so far apart each start at day 0.
function alignCalendars(groups) {
  const spans = groups.map((rows) => extent(rows.map((row) => row.x)));
  const [latestStart, earliestEnd] = [extent(spans.map((span) => span[0]))[1], extent(spans.map((span) => span[1]))[0]];
  if (latestStart - earliestEnd < 365 * DAY) return false;
  groups.forEach((rows, at) => rows.forEach((row) => (row.x = row.x / DAY - Math.floor(spans[at][0] / DAY))));
  return true;
}

// As in the report, real data is blue and synthetic data vermilion, while those colours last.
function coloursOf(groups) {
  const [cool, warm] = [[...COOL], [...WARM]];
  const next = (rows, at) => {
    const origins = new Set(rows.map((row) => row.origin));
    const isWarm = origins.size === 1 && rows[0].origin ? origins.has("synthetic") : at % 2;
    return isWarm ? (warm.shift() ?? cool.pop()) : (cool.shift() ?? warm.pop());
  };
  return new Map([...groups].slice(0, COOL.length + WARM.length).map(([name, rows], at) => [name, next(rows, at)]));
}

// A time is drawn on the subject's own clock, whatever its offset and the reader's zone.
const localClock = (text) => Date.parse(text.length > 10 ? `${text.replace(/Z$|[+-]\d\d:\d\d$/, "")}Z` : text);
