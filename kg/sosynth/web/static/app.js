// Shows the view that the address names after its #.

import { element, errorNotice } from "./dom.js";
import { shortened } from "./format.js";
import { Unauthorized, request } from "./http.js";
import { askOtherTabs, getToken, setToken, takeTokenFromAddress } from "./token.js";

const WORKSPACE_NAME_LENGTH = 28;
// The views that have a script. Each exports setUp(main, parameters, signal), and the signal tells when it is left.
const SCRIPTS = { ontology: "./search.js", query: "./query/view.js", report: "./report.js" };

const main = document.querySelector("main");
let navigation = new AbortController();

async function show() {
  navigation.abort();
  navigation = new AbortController();
  const { signal } = navigation;
  takeTokenFromAddress();
  const [name, parameters = ""] = (location.hash.slice(1) || "datasets").split("?");
  markInNavigation(name);
  if (!getToken()) return showSignIn();
  const waiting =
    name === "report" ? "Opening the report. One that was not kept is drawn anew, which takes a while." : "Loading";
  main.replaceChildren(element("p", { class: "waiting", role: "status" }, waiting));
  try {
    const [text, script] = await Promise.all([
      request(`/page/${encodeURIComponent(name)}?${parameters}`, { signal }).then((response) => response.text()),
      Object.hasOwn(SCRIPTS, name) ? import(SCRIPTS[name]) : null,
    ]);
    if (signal.aborted) return;
    main.innerHTML = text; // The server's own template, in which all values are escaped.
    nameWorkspace();
    finishListings();
    await script?.setUp(main, new URLSearchParams(parameters), signal);
  } catch (error) {
    if (signal.aborted) return;
    if (error instanceof Unauthorized) showSignIn();
    else main.replaceChildren(errorNotice(error.message));
  }
}

function markInNavigation(name) {
  for (const link of document.querySelectorAll("header nav a")) {
    link.ariaCurrent = link.hash.startsWith(`#${name}`) ? "page" : null;
  }
}

function nameWorkspace() {
  const label = main.querySelector("#workspace");
  const view = document.querySelector("header [aria-current]").textContent;
  document.title = `${view} · ${label.textContent} · sosynth`;
  label.textContent = shortened(label.textContent, WORKSPACE_NAME_LENGTH);
  document.querySelector("header #workspace").replaceWith(label);
}

// Gives each cell its column's title, for narrow screens, and puts times on the reader's clock.
function finishListings() {
  for (const cell of main.querySelectorAll(".listing td")) {
    if (cell.textContent.trim()) cell.dataset.title = cell.closest("table").rows[0].cells[cell.cellIndex].textContent;
  }
  for (const time of main.querySelectorAll("time")) {
    time.textContent = new Date(time.dateTime).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  }
}

function showSignIn() {
  main.replaceChildren(document.getElementById("sign-in").content.cloneNode(true));
  main.querySelector(".notice").hidden = !getToken();
  main.querySelector("input").focus();
  main.querySelector("form").onsubmit = (event) => {
    event.preventDefault();
    setToken(event.target.token.value);
    show();
  };
  askOtherTabs(show);
}

addEventListener("hashchange", show);
show();
