// The query view: ties the choice of query and filters to the editor and the results.

import { element } from "../dom.js";
import { shortened } from "../format.js";
import { Drafts } from "./drafts.js";
import { Editor } from "./editor.js";
import { Results } from "./results.js";

const TEMPLATE = `SELECT ?property (COUNT(*) AS ?observations) WHERE {
  ?observation sosa:observedProperty ?property .
}
GROUP BY ?property
`;
const DATASET_NAME_LENGTH = 28;
const DRAFT_LABEL_LENGTH = 80;
// Arrow keys pass through many choices of a list.
const CHOICE_DELAY_MS = 300;

export function setUp(main, parameters, signal) {
  const form = main.querySelector("#query");
  const settings = JSON.parse(form.getAttribute("data-settings"));
  const { choice, origin, dataset, fresh } = form.elements;
  const drafts = new Drafts(settings.queries);
  let timer = 0;

  function run() {
    clearTimeout(timer);
    if (!editor.text.trim()) return results.clear("Write a query, or choose one from the list.");
    results.run({ query: editor.text, origin: drafts.origin, dataset: drafts.dataset });
  }

  function onEdit(text) {
    clearTimeout(timer);
    drafts.edit(text);
    listQueries(choice, drafts, settings.queries);
  }

  function openChoice() {
    listQueries(choice, drafts, settings.queries);
    editor.open(drafts.text);
    results.clear();
  }

  const editor = new Editor(form.querySelector("#editor"), settings, { onEdit, onRun: run });
  const results = new Results(main, editor);

  if (parameters.has("dataset")) {
    drafts.update({ origin: "", dataset: parameters.get("dataset") });
    history.replaceState(null, "", "#query"); // Or a reload would undo a later choice.
  }
  // A data set that has gone stays chosen, so that the query fails rather than reads all the others.
  const names = new Set(["", ...settings.datasets, drafts.dataset]);
  dataset.append(...[...names].map((name) => new Option(shortened(name, DATASET_NAME_LENGTH) || "all", name)));
  dataset.value = drafts.dataset;
  origin.value = drafts.origin;
  openChoice();

  for (const select of [choice, origin, dataset]) {
    select.onchange = () => {
      drafts.update({ [select.name]: select.value });
      if (select === choice) openChoice();
      clearTimeout(timer);
      if (select !== choice || drafts.isNamed) timer = setTimeout(run, CHOICE_DELAY_MS);
    };
  }
  fresh.onclick = () => {
    clearTimeout(timer);
    drafts.add(TEMPLATE);
    openChoice();
    editor.focus();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    run();
  };
  signal.addEventListener("abort", () => {
    clearTimeout(timer);
    results.clear();
    editor.destroy();
  });
  if (drafts.isInitial && settings.datasets.length) run(); // It reads only summaries, so it is quick on any data.
}

function listQueries(select, drafts, namedQueries) {
  const excerpt = (text) =>
    text
      .replace(/^\s*#.*/gm, "")
      .trim()
      .replace(/\s+/g, " ")
      .slice(0, DRAFT_LABEL_LENGTH);
  const own = Object.entries(drafts.drafts).map(([key, text]) => new Option(`${key}: ${excerpt(text)}`, key));
  const named = namedQueries.map(({ name, question }) => new Option(`${name}: ${question}`, name));
  select.replaceChildren(element("optgroup", { label: "Named queries" }, ...named));
  if (own.length) select.prepend(element("optgroup", { label: "Your queries" }, ...own.reverse()));
  select.value = drafts.choice;
}
