// Requests to the server, with the token.

import { getToken, noteAccepted } from "./token.js";

export class Unauthorized extends Error {}

const NO_ANSWER = "the server does not answer; start `sosynth serve` again";

export async function request(path, options = {}) {
  const response = await fetch(path, { headers: { Authorization: `Bearer ${getToken()}` }, ...options }).catch(() => {
    throw new Error(NO_ANSWER);
  });
  noteAccepted(response.status !== 401);
  if (response.ok) return response;
  throw new (response.status === 401 ? Unauthorized : Error)((await response.text()).trim());
}

// Each line of a response as JSON, as soon as it has come.
export async function* jsonLines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (;;) {
    const { value, done } = await reader.read().catch(() => {
      throw new Error(NO_ANSWER);
    });
    if (done) return;
    const [first, ...rest] = value.split("\n");
    const lines = [pending + first, ...rest];
    pending = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}
