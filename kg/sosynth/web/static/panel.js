// Draws one panel of a chart: bars or dots beside names, or lines or dots along numbers or times.

import { svg } from "./common.js";

export const MOST_BANDS = 40;
export const DAY = 864e5;
const TOP = 26;
const LETTER = 7;
const NUMBER = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });
const COMPACT = new Intl.NumberFormat("en", { maximumSignificantDigits: 4, notation: "compact" });

export function panel(title, rows, { kind, means, colours, width }) {
  const groups = [...Map.groupBy(rows, (row) => row.group)].map(([name, own]) => ({
    colour: colours.get(name),
    points: means ? [...Map.groupBy(own, (row) => row.x)].map(([x, same]) => ({ x, y: mean(same) })) : own,
  }));
  const { height, parts } = (kind === "text" ? besideNames : alongAxis)(groups, { kind, means, width });
  const heading = svg("text", { x: 0, y: 14, class: "heading" }, shortened(title, width / 7.2));
  return svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, width, height, role: "img", "aria-label": title },
    heading,
    ...parts,
  );
}

function besideNames(groups, { means, width }) {
  const all = groups.flatMap((group) => group.points);
  const names = [...new Set(all.map((point) => point.x))].slice(0, MOST_BANDS);
  const left = 12 + LETTER * Math.min(Math.max(...names.map((name) => name.length)), width / 16);
  const values = all.filter((point) => names.includes(point.x)).map((point) => point.y);
  const x = axis(means ? [0, ...values] : values, left, width - (means ? 50 : 20), width / 110);
  const parts = [];
  let top = TOP;
  for (const name of names) {
    const own = groups.map((group) => ({ ...group, points: group.points.filter((point) => point.x === name) }));
    const present = own.filter((group) => group.points.length);
    const label = shortened(name, (left - 12) / LETTER + 0.5);
    parts.push(text(left - 8, top + 8 * present.length + 4, label, "end", svg("title", {}, name)));
    for (const { colour, points } of present) {
      const [from, to] = [x.at(0), x.at(points[0].y)].sort((a, b) => a - b);
      const bar = { x: from, y: top + 1, width: to - from, height: 14, fill: colour };
      if (means) parts.push(svg("rect", bar), text(to + 4, top + 12, number(points[0].y), "start"));
      else
        parts.push(
          dots(
            points.map((point) => [x.at(point.y), top + 8]),
            colour,
            0.5,
          ),
        );
      top += 16;
    }
    top += 6;
  }
  const rules = x.ticks.flatMap((tick) => [
    rule(x.at(tick), TOP - 3, x.at(tick), top),
    text(x.at(tick), top + 13, number(tick)),
  ]);
  return { height: top + 20, parts: [...rules, ...parts] };
}

function alongAxis(groups, { kind, means, width }) {
  const all = groups.flatMap((group) => group.points);
  const bottom = TOP + Math.max(150, width * 0.35);
  const y = axis(
    all.map((point) => point.y),
    bottom,
    TOP + 4,
    5,
  );
  const left = 10 + LETTER * Math.max(...y.ticks.map((tick) => number(tick).length));
  const x = axis(
    all.map((point) => point.x),
    left,
    width - 32,
    width / (kind === "time" ? 130 : 55),
    kind === "time",
  );
  const parts = [
    ...y.ticks.flatMap((tick) => [
      rule(left, y.at(tick), width - 32, y.at(tick)),
      text(left - 6, y.at(tick) + 4, number(tick), "end"),
    ]),
    ...x.ticks.map((tick) => text(x.at(tick), bottom + 17, kind === "time" ? moment(tick, x.step) : number(tick))),
  ];
  for (const { colour, points } of groups) {
    const places = points.toSorted((a, b) => a.x - b.x).map((point) => [x.at(point.x), y.at(point.y)]);
    if (means)
      parts.push(svg("polyline", { points: places.join(" "), fill: "none", stroke: colour, "stroke-width": 1.6 }));
    if (!means || places.length < 40) parts.push(dots(places, colour, means ? 1 : 0.5));
  }
  return { height: bottom + 24, parts };
}

// Puts values between two places, with at most about `count` round ticks. Numbers end on a tick, and times do not.
function axis(values, from, to, count, isTime = false) {
  let [low, high] = extent(values);
  const least = isTime ? 2000 : Math.abs(high) * 1e-9;
  if (high - low <= least) {
    const margin = isTime ? DAY : Math.abs(high) / 10 || 1;
    [low, high] = [low - margin, high + margin];
  }
  const wanted = (high - low) / count;
  const unit = isTime ? ([DAY, 36e5, 6e4].find((each) => each <= wanted * 2) ?? 1000) : 1;
  const power = 10 ** Math.floor(Math.log10(wanted / unit));
  const step = Math.max(
    isTime ? unit : 0,
    unit * power * ([1, 2, 5].find((each) => each * power * unit >= wanted) ?? 10),
  );
  if (!isTime) [low, high] = [Math.floor(low / step) * step, Math.ceil(high / step) * step];
  const first = Math.ceil(low / step - 1e-6);
  const ticks = Array.from({ length: Math.floor(high / step + 1e-6) - first + 1 }, (_, at) => (first + at) * step || 0);
  return { step, ticks, at: (value) => +(from + ((value - low) / (high - low)) * (to - from)).toFixed(1) };
}

function moment(time, step) {
  const [date, clock] = new Date(time).toISOString().split("T");
  return step >= DAY ? date : step >= 6e4 ? `${date.slice(5)} ${clock.slice(0, 5)}` : clock.slice(0, 8);
}

export const extent = (values) => [Math.min, Math.max].map((extreme) => values.reduce((a, b) => extreme(a, b)));
const number = (value) => (Math.abs(value) >= 1e5 ? COMPACT : NUMBER).format(value);
const mean = (rows) => rows.reduce((sum, row) => sum + row.y, 0) / rows.length;
const shortened = (words, most) => (words.length > most ? `${words.slice(0, most - 1)}…` : words);
const text = (x, y, words, anchor = "middle", ...more) => svg("text", { x, y, "text-anchor": anchor }, words, ...more);
const rule = (x1, y1, x2, y2) => svg("line", { x1, y1, x2, y2 });
// One path for all of them, since a result may have tens of thousands.
const dots = (places, stroke, opacity) =>
  svg("path", { d: places.map((place) => `M${place}h0`).join(""), stroke, opacity, class: "dots" });
