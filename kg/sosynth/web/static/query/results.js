// Runs one query at a time, and shows what comes of it.

import { showChart } from "../chart/controls.js";
import { element, errorNotice } from "../dom.js";
import { counted } from "../format.js";
import { Unauthorized, jsonLines, request } from "../http.js";
import { showTable } from "./table.js";

export class Results {
  #running = null;

  constructor(main, editor) {
    this.editor = editor;
    this.cancelButton = main.querySelector("[name=cancel]");
    this.status = main.querySelector("#status");
    this.notices = main.querySelector("#notices");
    this.section = main.querySelector("#result");
    this.cancelButton.onclick = () => this.clear("Cancelled.");
  }

  // Hanging up is what tells the server to stop the query.
  clear(status = "") {
    this.#running?.abort();
    this.cancelButton.disabled = true;
    this.section.hidden = true;
    this.status.textContent = status;
    this.notices.replaceChildren();
  }

  // `fields` are the query, origin and dataset.
  async run(fields) {
    this.clear("Running…");
    this.editor.mark([]);
    this.cancelButton.disabled = false;
    this.#running = new AbortController();
    const { signal } = this.#running;
    const started = performance.now();
    try {
      const response = await request("/page/results", { method: "POST", body: new URLSearchParams(fields), signal });
      for await (const event of jsonLines(response)) {
        if (signal.aborted) return;
        if (event.notice) this.notices.append(element("p", { class: "notice unknown" }, event.notice));
        else if (event.error) this.#showError(event.error);
        else this.#showResult(event, (performance.now() - started) / 1000);
        if (event.marks?.length) this.#showMarks(event, fields.query);
      }
    } catch (error) {
      if (signal.aborted) return;
      if (error instanceof Unauthorized) dispatchEvent(new HashChangeEvent("hashchange")); // Which asks for the token.
      this.#showError(error.message);
    }
    if (!signal.aborted) this.cancelButton.disabled = true;
  }

  #showError(message) {
    this.status.textContent = "";
    this.notices.append(errorNotice(message));
  }

  #showMarks({ marks, error }, query) {
    if (!error)
      this.notices.append(...marks.map(({ message }) => element("p", { class: "notice warn" }, `Check ${message}`)));
    if (this.editor.text === query) this.editor.mark(marks, error ? "error" : "warning");
  }

  #showResult({ id, rows, columns }, seconds) {
    const sent = columns[0]?.cells.length ?? rows;
    const cut = sent < rows ? ` The table and the chart hold the first ${counted(sent, "row")}.` : "";
    this.status.textContent = `${counted(rows, "row")} in ${seconds.toFixed(1)} s.${cut}`;
    this.section.hidden = !rows || !columns.length;
    if (this.section.hidden) return;
    showTable(this.section.querySelector("#rows"), columns);
    showChart(this.section.querySelector("#chart"), columns);
    this.section.querySelector("#save").onclick = () => this.#save(id);
  }

  async #save(id) {
    try {
      const address = URL.createObjectURL(await (await request(`/page/results/${id}`)).blob());
      element("a", { href: address, download: "result.csv" }).click();
      URL.revokeObjectURL(address);
    } catch (error) {
      this.notices.replaceChildren(errorNotice(error.message));
      this.notices.scrollIntoView({ block: "nearest" });
    }
  }
}
