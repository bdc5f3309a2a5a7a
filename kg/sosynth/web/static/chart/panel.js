// Draws one panel with Observable Plot: bars or dots beside names, or lines or dots along numbers or times.

import { shortened } from "../format.js";
import * as Plot from "../vendor/plot.js";

const LETTER_WIDTH = 6.4;
const BAR_HEIGHT = 19;
const AXIS_HEIGHT = 26;
const MOST_DOTS_ON_LINES = 120;
const numberFormat = (notation) => new Intl.NumberFormat("en", { maximumSignificantDigits: 4, notation });
const [STANDARD, COMPACT, SCIENTIFIC] = ["standard", "compact", "scientific"].map(numberFormat);

function numberText(value) {
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return SCIENTIFIC.format(value);
  return (size >= 1e5 ? COMPACT : STANDARD).format(value);
}

export function drawPanel(points, options) {
  const svg = Plot.plot({
    width: options.width,
    style: { fontSize: "11px" },
    color: { type: "categorical", domain: [...options.colours.keys()], range: [...options.colours.values()] },
    ...(options.scale === "text" ? byCategory : alongAxis)(points, options),
  });
  svg.querySelector("style").remove(); // The security policy would refuse it, so query.css has its rules.
  return svg;
}

// Each group of a category has a band of its own, and the first of them bears the name.
function byCategory(points, { isAggregate, width }) {
  const band = ({ x, group }) => JSON.stringify([x, group]);
  const categories = Map.groupBy(points, (point) => point.x);
  const bands = new Set([...categories.values()].flat().map(band));
  const labelLength = Math.floor(width / 2.5 / LETTER_WIDTH);
  const labels = new Map(
    [...categories].map(([name, own]) => [band(own[0]), shortened(name, labelLength) || "(empty)"]),
  );
  const place = { x: "y", y: band };
  // On an axis of no extent, Plot draws a bar at full length.
  const domain = points.every(({ y }) => y === 0) ? [0, 1] : undefined;
  const title = ({ x, y }) => `${x}: ${numberText(y)}`;
  const values = Plot.text(points, {
    y: band,
    x: ({ y }) => Math.max(y, 0),
    text: ({ y }) => numberText(y),
    textAnchor: "start",
    dx: 4,
  });
  return {
    height: bands.size * BAR_HEIGHT + AXIS_HEIGHT,
    marginTop: 0,
    marginBottom: AXIS_HEIGHT,
    marginRight: isAggregate ? 48 : 20,
    marginLeft: 12 + LETTER_WIDTH * Math.max(...[...labels.values()].map((label) => label.length)),
    x: { label: null, grid: true, ticks: width / 110, tickFormat: numberText, nice: !isAggregate, domain },
    y: {
      type: "band",
      domain: bands,
      label: null,
      ticks: [...labels.keys()],
      tickFormat: (key) => labels.get(key),
      tickSize: 0,
    },
    marks: isAggregate
      ? [Plot.barX(points, { ...place, fill: "group", title }), values]
      : [Plot.dot(points, { ...place, fill: "group", fillOpacity: 0.5, r: 2.5 })],
  };
}

function alongAxis(points, { scale, isAggregate, width, xLabel }) {
  const place = { x: "x", y: "y" };
  const title = ({ group, y }) => `${group} ${numberText(y)}`.trim();
  const dots = isAggregate ? { title, r: 2.2 } : { fillOpacity: 0.4, r: 2 };
  return {
    height: Math.max(190, width * 0.4),
    marginTop: 10,
    marginLeft: 52,
    marginBottom: 36,
    x:
      scale === "time"
        ? { type: "utc", label: null }
        : { label: xLabel, labelArrow: false, ticks: width / 70, tickFormat: numberText },
    y: { label: null, grid: true, nice: true, ticks: 5, tickFormat: numberText },
    marks: [
      isAggregate
        ? Plot.lineY(
            points.toSorted((a, b) => a.x - b.x),
            { ...place, stroke: "group" },
          )
        : null,
      !isAggregate || points.length <= MOST_DOTS_ON_LINES
        ? Plot.dot(points, { ...place, fill: "group", ...dots })
        : null,
    ],
  };
}
