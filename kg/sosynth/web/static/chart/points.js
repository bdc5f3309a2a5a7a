// From a result's columns to the points of a chart.

const DAY_MS = 86_400_000;
const ISO_DATE = /^(\d{4}-\d\d-\d\d(T.+)?)?$/;
// A sample lies on a calendar of its own, years from its source's.
const OTHER_CALENDAR_MS = 365 * DAY_MS;

// A time is drawn on the subject's own clock, whatever its offset and the reader's zone.
const localClock = (text) => Date.parse(text.length > 10 ? `${text.replace(/Z$|[+-]\d\d:\d\d$/, "")}Z` : text);
const PARSERS = { number: parseFloat, time: localClock, text: String };

export function scaleOf(column) {
  if (column.numeric) return "number";
  return column.cells.some(Boolean) && column.cells.every((text) => ISO_DATE.test(text)) ? "time" : "text";
}

// One for each row that has a place, a value and, if there are weights, a weight above zero.
export function pointsOf({ value, by, colour, weight, series, origin }, scale) {
  const points = value.cells.map((text, row) => ({
    x: PARSERS[scale](by.cells[row]),
    y: parseFloat(text),
    weight: weight ? parseFloat(weight.cells[row]) : 1,
    group: colour?.cells[row] ?? "",
    origin: origin?.cells[row],
    panel: series
      .map((column) => column.cells[row])
      .filter(Boolean)
      .join(" · "),
  }));
  return points.filter(
    ({ x, y, weight }) => Number.isFinite(y) && weight > 0 && (scale === "text" || Number.isFinite(x)),
  );
}

// Where groups lie far apart in time, counts each one's days from its own first, and says whether it did.
export function alignCalendars(groups) {
  const extreme = (pick) => groups.map((points) => points.reduce((found, { x }) => pick(found, x), points[0].x));
  const [starts, ends] = [extreme(Math.min), extreme(Math.max)];
  if (Math.max(...starts) - Math.min(...ends) < OTHER_CALENDAR_MS) return false;
  groups.forEach((points, index) => {
    for (const point of points) point.x = point.x / DAY_MS - Math.floor(starts[index] / DAY_MS);
  });
  return true;
}

// The sum or the weighted mean of each group at each x.
export function aggregate(points, statistic) {
  const cells = Map.groupBy(points, ({ x, group }) => JSON.stringify([x, group]));
  return [...cells.values()].map((cell) => {
    const total = (term) => cell.reduce((sum, point) => sum + term(point), 0);
    const sum = total(({ y, weight }) => y * weight);
    return { ...cell[0], y: statistic === "sum" ? sum : sum / total(({ weight }) => weight) };
  });
}
