// Makes elements in which text stays text.

export function element(name, attributes, ...children) {
  const made = document.createElement(name);
  for (const [attribute, value] of Object.entries(attributes)) made.setAttribute(attribute, value);
  made.append(...children);
  return made;
}

export const errorNotice = (message) => element("p", { class: "notice fail", role: "alert" }, `Error: ${message}`);

// The Content-Security-Policy admits a style element only with this.
export const styleNonce = () => document.querySelector("link[nonce]").nonce;
