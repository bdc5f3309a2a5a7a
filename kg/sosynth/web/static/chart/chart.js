// Lays a chart out: a legend, a caption that says what was computed and what was left out, and a panel for each series.

import { element } from "../dom.js";
import { counted, shortened } from "../format.js";
import { drawPanel } from "./panel.js";
import { aggregate, alignCalendars, pointsOf, scaleOf } from "./points.js";

// Okabe and Ito's colours. As in the report, real data is blue and synthetic data vermilion.
const COOL = ["#0072b2", "#56b4e9", "#009e73", "#1c232b"];
const WARM = ["#d55e00", "#e69f00", "#cc79a7", "#7a4419"];
const MOST_PANELS = 24;
const MOST_CATEGORIES = 40;
const LEGEND_NAME_LENGTH = 40;
const PANEL = { least: 320, most: 820, gap: 24 };

export function drawChart(encoding, availableWidth) {
  const { value, by, colour, weight, statistic } = encoding;
  const inputScale = scaleOf(by);
  const points = pointsOf(encoding, inputScale);
  if (!points.length) return [element("p", { class: "empty" }, `No row has both ?${value.name} and ?${by.name}.`)];

  const groups = Map.groupBy(points, (point) => point.group);
  const colours = coloursOf(groups);
  const isAligned = inputScale === "time" && alignCalendars([...colours.keys()].map((name) => groups.get(name)));
  const scale = isAligned ? "number" : inputScale;
  const panels = [
    ...Map.groupBy(
      points.filter((point) => colours.has(point.group)),
      (point) => point.panel,
    ),
  ];
  const shown = panels.slice(0, MOST_PANELS).map(([title, rows]) => {
    const marks = statistic === "rows" ? rows : aggregate(rows, statistic);
    const categories = scale === "text" ? [...new Set(marks.map((mark) => mark.x))] : [];
    const kept = new Set(categories.slice(0, MOST_CATEGORIES));
    return {
      title,
      marks: scale === "text" ? marks.filter((mark) => kept.has(mark.x)) : marks,
      isPooled: marks.length < rows.length,
      isCut: kept.size < categories.length,
    };
  });

  const isPooled = shown.some((panel) => panel.isPooled);
  const caption = [
    `${isPooled ? `The ${statistic} of ` : ""}?${value.name} by ?${by.name}` +
      `${isAligned ? ", in days since each one's first" : ""}${isPooled && weight ? `, weighted by ?${weight.name}` : ""}.`,
    panels.length > shown.length && `Only the first ${MOST_PANELS} of ${counted(panels.length, "panel")} are drawn.`,
    groups.size > colours.size &&
      `Only ${colours.size} of the ${counted(groups.size, "value")} of ?${colour.name} are drawn.`,
    shown.some((panel) => panel.isCut) && `Only the first ${MOST_CATEGORIES} values of ?${by.name} are drawn.`,
  ];
  const legend = colour ? [...colours].map(legendEntry) : [];

  const across = Math.max(
    1,
    Math.min(shown.length, Math.floor((availableWidth + PANEL.gap) / (PANEL.least + PANEL.gap))),
  );
  const width = Math.min(PANEL.most, Math.floor((availableWidth - PANEL.gap * (across - 1)) / across));
  const options = { scale, colours, width, isAggregate: statistic !== "rows", xLabel: isAligned ? "day" : by.name };
  const figures = shown.map(({ title, marks }) =>
    element("figure", {}, element("figcaption", {}, title || value.name), drawPanel(marks, options)),
  );
  const grid = element("div", { class: "panels" }, ...figures);
  grid.style.gridTemplateColumns = `repeat(${across}, ${width}px)`;
  grid.style.columnGap = `${PANEL.gap}px`;
  return [element("p", { class: "legend" }, ...legend, element("small", {}, caption.filter(Boolean).join(" "))), grid];
}

function legendEntry([name, colour]) {
  const entry = element("span", { title: name }, shortened(name, LEGEND_NAME_LENGTH) || "(empty)");
  entry.style.setProperty("--tone", colour);
  return entry;
}

function coloursOf(groups) {
  const [cool, warm] = [[...COOL], [...WARM]];
  const next = (points, index) => {
    const origins = new Set(points.map((point) => point.origin));
    const isWarm = origins.size === 1 && points[0].origin ? origins.has("synthetic") : index % 2;
    return isWarm ? (warm.shift() ?? cool.pop()) : (cool.shift() ?? warm.pop());
  };
  const drawn = [...groups].slice(0, COOL.length + WARM.length);
  return new Map(drawn.map(([name, points], index) => [name, next(points, index)]));
}
