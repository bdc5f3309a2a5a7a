// What the views share: asking the server, and making elements whose text stays text.

export class Locked extends Error {}

// Unlike a cookie, session storage is not shared with the servers on this machine's other ports.
export const token = {
  get: () => sessionStorage.getItem("token") ?? "",
  set: (text) => sessionStorage.setItem("token", text.replace(/[^!-~]/g, "")),
};

export async function ask(path, { accept = "text/html", ...options } = {}) {
  const headers = { Authorization: `Bearer ${token.get()}`, Accept: accept };
  const response = await fetch(path, { headers, ...options }).catch(() => {
    throw new Error("the server does not answer; start `sosynth serve` again");
  });
  if (response.ok) return response;
  throw new (response.status === 401 ? Locked : Error)((await response.text()).trim());
}

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const html = (name, attributes, ...children) => filled(document.createElement(name), attributes, children);

export const svg = (name, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);

export const complaint = (error) => html("span", { class: "notice fail", role: "alert" }, `Error: ${error.message}`);

export const counted = (amount, noun) => `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;
