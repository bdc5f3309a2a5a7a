// Shows the view that the address names after its #.

import { Locked, ask, complaint, html, token } from "./common.js";
import { setUpEditor } from "./query.js";

const main = document.querySelector("main");
const template = (name) => document.getElementById(name).content.cloneNode(true);
const setUp = { ontology: setUpSearch, query: setUpEditor };
let latest = 0;

async function show() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given) {
    token.set(given);
    history.replaceState(null, "", "/");
  }
  const [name, parameters = ""] = (location.hash.slice(1) || "datasets").split("?");
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash.startsWith(`#${name}`) ? "page" : null;
    if (link.ariaCurrent) document.title = `${link.textContent} · sosynth`;
  }
  if (!token.get()) return askForToken();
  const turn = ++latest;
  const waiting = name === "report" ? "Drawing the report. At first that takes as long as evaluating." : "Loading";
  main.replaceChildren(html("p", { class: "waiting", role: "status" }, waiting));
  try {
    const text = await (await ask(`/page/${encodeURIComponent(name)}?${parameters}`)).text();
    if (turn !== latest) return;
    if (name === "report") return showReport(text, new URLSearchParams(parameters).get("dataset"));
    main.innerHTML = text; // The server's own template, in which all values are escaped.
    tidyListings();
    setUp[name]?.(main, new URLSearchParams(parameters));
  } catch (error) {
    if (turn !== latest) return;
    if (error instanceof Locked) askForToken();
    else main.replaceChildren(complaint(error));
  }
}

function askForToken() {
  main.replaceChildren(template("locked"));
  main.querySelector(".notice").hidden = !token.get();
  main.querySelector("input").focus();
  main.querySelector("form").onsubmit = (event) => {
    event.preventDefault();
    token.set(event.target.token.value);
    show();
  };
}

let reportAddress = "";

function showReport(text, dataset) {
  URL.revokeObjectURL(reportAddress);
  reportAddress = URL.createObjectURL(new Blob([text], { type: "text/html" }));
  const view = template("report");
  view.querySelector("strong").textContent = dataset;
  view.querySelector("iframe").src = view.querySelector("[download]").href = reportAddress;
  main.replaceChildren(view);
}

function tidyListings() {
  for (const cell of main.querySelectorAll(".listing td")) {
    cell.dataset.title = cell.closest("table").rows[0].cells[cell.cellIndex].textContent;
  }
  for (const time of main.querySelectorAll("time")) {
    time.textContent = new Date(time.dateTime).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  }
}

function setUpSearch() {
  const input = main.querySelector("input");
  input.oninput = () => {
    const words = input.value.toLowerCase().match(/\S+/g) ?? [];
    for (const group of main.querySelectorAll("details")) {
      const rows = [...group.querySelectorAll("tbody tr")];
      for (const row of rows) row.hidden = !words.every((word) => row.textContent.toLowerCase().includes(word));
      const found = rows.filter((row) => !row.hidden).length;
      group.querySelector("summary small").textContent = found;
      group.hidden = !found;
      group.open = words.length > 0;
    }
    main.querySelector(".empty").hidden = Boolean(main.querySelector("details:not([hidden])"));
  };
  input.oninput();
}

addEventListener("hashchange", show);
show();
