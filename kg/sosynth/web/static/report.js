// Puts a report into its frame. A frame cannot send the token, so the report is fetched here.

import { styleNonce } from "./dom.js";
import { request } from "./http.js";

export async function setUp(main, parameters, signal) {
  const frame = main.querySelector("iframe");
  if (!frame) return;
  const text = await (await request(`/page/report.html?${parameters}`, { signal })).text();
  const addressOf = (html) => {
    const address = URL.createObjectURL(new Blob([html], { type: "text/html" }));
    signal.addEventListener("abort", () => URL.revokeObjectURL(address));
    return address;
  };
  const section = parameters.has("section") ? `#${parameters.get("section")}` : "";
  frame.src = addressOf(text.replace("<style>", `<style nonce="${styleNonce()}">`)) + section;
  main.querySelector("[download]").href = addressOf(text);
}
