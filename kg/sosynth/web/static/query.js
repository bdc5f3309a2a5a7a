// The query editor and its result table.

import { setUpChart } from "./chart.js";
import { ask, complaint, counted, html } from "./common.js";

const PAGE = 15;
let draft = {}; // Outlives a visit to another view.

export function setUpEditor(main, parameters) {
  const form = main.querySelector("#asking");
  const status = main.querySelector("#status");
  const result = main.querySelector("#result");
  const { named, origin, dataset, query } = form.elements;
  const fill = () => (query.value = named.selectedOptions[0].dataset.text);
  let [latest, pause] = [0, 0];

  async function run() {
    clearTimeout(pause);
    const turn = ++latest;
    const body = new URLSearchParams({ query: query.value, origin: origin.value, dataset: dataset.value });
    const fetched = (accept) => ask("/page/results", { method: "POST", body, accept });
    const started = performance.now();
    result.hidden = true;
    status.replaceChildren(html("span", { class: "waiting" }, "Running"));
    try {
      const { rows, columns } = await (await fetched("application/json")).json();
      if (turn !== latest) return;
      const sent = columns[0]?.cells.length ?? rows;
      const cut = sent < rows ? ` The table and the chart hold the first ${counted(sent, "row")}.` : "";
      status.textContent = `${counted(rows, "row")} in ${((performance.now() - started) / 1000).toFixed(1)} s.${cut}`;
      result.hidden = !rows || !columns.length;
      if (result.hidden) return;
      showRows(result.querySelector("#rows"), columns, 0);
      setUpChart(result.querySelector("#chart"), columns);
      result.querySelector("#save").onclick = () =>
        fetched("text/csv")
          .then(save)
          .catch((error) => status.replaceChildren(complaint(error)));
    } catch (error) {
      if (turn !== latest) return;
      pointAt(error, query);
      status.replaceChildren(complaint(error));
    }
  }

  fill();
  if (parameters.has("dataset")) draft = { ...draft, origin: "", dataset: parameters.get("dataset") };
  for (const [name, value] of Object.entries(draft)) form.elements[name].value = value;
  if (dataset.selectedIndex < 0) dataset.value = "";
  const remember = () => (draft = Object.fromEntries(new FormData(form)));
  query.oninput = () => {
    named.value = "";
    remember();
  };
  form.onchange = ({ target }) => {
    if (target === named) fill();
    remember();
    clearTimeout(pause);
    if (target !== query) pause = setTimeout(run, 300); // Arrow keys pass through many choices.
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    run();
  };
  query.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  };
  if (named.value === "by-property") run(); // It reads only summaries, so it is quick on any amount of data.
}

// Puts the caret where parsing stopped, and spares the reader the parser's lists of characters.
function pointAt(error, editor) {
  const [place, line, column] = error.message.match(/error at (\d+):(\d+)/) ?? [];
  if (!place || editor.value.includes("#include")) return;
  const before = editor.value.split("\n", line - 1).reduce((sum, text) => sum + text.length + 1, 0);
  editor.setSelectionRange(before + +column - 1, before + +column);
  editor.focus();
  error.message = error.message.replace(place, `line ${line}, column ${column}`).replace(/, \['.*/s, ", …");
}

function showRows(section, columns, first) {
  const count = columns[0].cells.length;
  const last = Math.min(first + PAGE, count);
  const cell = (name, column, text, more = {}) => html(name, { class: column.numeric ? "number" : "", ...more }, text);
  const rows = Array.from({ length: last - first }, (_, at) => {
    const cells = columns.map((column) => {
      const exact = column.cells[first + at];
      return cell("td", column, column.numeric ? rounded(exact) : exact, { title: exact });
    });
    return html("tr", {}, ...cells);
  });
  const head = html("tr", {}, ...columns.map((column) => cell("th", column, column.name, { scope: "col" })));
  const table = html("table", {}, html("thead", {}, head), html("tbody", {}, ...rows));
  section.querySelector(".scroll").replaceChildren(table);
  section.querySelector("small").textContent = `${(first + 1).toLocaleString("en")} to ${last.toLocaleString("en")}`;
  section.querySelector(".actions span").hidden = count <= PAGE;
  for (const [name, start] of [
    ["#earlier", first - PAGE],
    ["#later", first + PAGE],
  ]) {
    const button = section.querySelector(name);
    button.disabled = start < 0 || start >= count;
    button.onclick = () => showRows(section, columns, start);
  }
}

const rounded = (text) =>
  text.includes(".") ? String(Math.abs(text) > 1e6 ? Math.round(text) : +Number(text).toPrecision(6)) : text;

async function save(response) {
  const address = URL.createObjectURL(await response.blob());
  html("a", { href: address, download: "result.csv" }).click();
  URL.revokeObjectURL(address);
}
