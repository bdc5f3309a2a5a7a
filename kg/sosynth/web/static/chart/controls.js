// Chooses which columns a result's chart shows, and draws it again when the choice or the width changes.
// A choice holds for the next result with the same columns.

import { drawChart } from "./chart.js";

// The columns that the named queries use, in the order in which each role prefers them.
const VALUES = ["mean", "value", "steps", "minutes", "score", "steps_per_minute", "stance_share", "mean_seconds"];
const ACROSS = ["hour", "date", "week", "time", "series", "dataset", "origin", "subject"];
const COLOURS = ["dataset", "origin"];
const COUNTS = ["observations", "strides", "count", "n"];
// A column that is itself a mean, of as many values as its row's count says.
const IS_MEAN = /mean|avg|average|^stance_/i;
// Rows that differ in one of these are of different series, and never share an axis or a mean.
const SERIES = ["property", "observed", "period", "unit", "metric", "series"];

let resizing = null;

export function showChart(section, columns) {
  resizing?.disconnect();
  const numeric = columns.filter((column) => column.numeric && !column.name.endsWith("_seed"));
  section.hidden = !numeric.length || columns.length < 2;
  if (section.hidden) return;

  const form = section.querySelector("form");
  const drawing = section.querySelector("#drawing");
  const named = (name) => columns.find((column) => column.name === name);
  const chosen = (role) => named(form.elements[role].value);
  const preferred = (names, among) => names.map(named).find((column) => among.includes(column));
  const offer = (role, among, selected, ...first) => {
    form.elements[role].replaceChildren(...first, ...among.map((column) => new Option(column.name, column.name)));
    form.elements[role].value = selected?.name ?? "";
  };

  function suitValue() {
    const value = chosen("value");
    const others = numeric.filter((column) => column !== value);
    offer("weight", others, IS_MEAN.test(value.name) ? preferred(COUNTS, others) : null, new Option("nothing", ""));
    form.elements.statistic.value = COUNTS.includes(value.name) ? "sum" : "mean";
  }

  function draw() {
    const [value, by, colour] = ["value", "by", "colour"].map(chosen);
    const statistic = form.elements.statistic.value;
    form.elements.weight.disabled = statistic !== "mean";
    const weight = statistic === "mean" ? chosen("weight") : undefined;
    const series = SERIES.map(named).filter((column) => column && ![value, by].includes(column));
    const encoding = { value, by, colour, weight, series, origin: named("origin"), statistic };
    drawing.replaceChildren(...drawChart(encoding, drawing.clientWidth));
  }

  const value = preferred(VALUES, numeric) ?? numeric.at(-1);
  const others = columns.filter((column) => column !== value);
  offer("value", numeric, value);
  offer("by", columns, preferred(ACROSS, others) ?? others.find((column) => !column.numeric) ?? others[0]);
  offer("colour", columns, preferred(COLOURS, others), new Option("none", ""));
  suitValue();
  const signature = JSON.stringify(columns.map(({ name, numeric }) => [name, numeric]));
  const saved = JSON.parse(sessionStorage.getItem("chart"));
  if (saved?.signature === signature) {
    form.elements.value.value = saved.choices.value;
    suitValue();
    for (const select of form.elements) select.value = saved.choices[select.name];
  }
  draw();
  form.onchange = ({ target }) => {
    if (target === form.elements.value) suitValue();
    const choices = Object.fromEntries([...form.elements].map((select) => [select.name, select.value]));
    sessionStorage.setItem("chart", JSON.stringify({ signature, choices }));
    draw();
  };
  let width = drawing.clientWidth;
  resizing = new ResizeObserver(() => {
    if (!drawing.clientWidth || drawing.clientWidth === width) return;
    width = drawing.clientWidth;
    requestAnimationFrame(draw);
  });
  resizing.observe(drawing);
}
