// What the user has written and chosen. It outlives a reload and a visit to another view, and goes with the tab.

const KEY = "query";
const INITIAL = { choice: "by-property", origin: "", dataset: "", drafts: {} };

export class Drafts {
  #named;

  // `choice` is the name of a named query or the key of a draft.
  constructor(namedQueries) {
    this.#named = new Map(namedQueries.map(({ name, text }) => [name, text]));
    Object.assign(this, structuredClone(INITIAL), JSON.parse(sessionStorage.getItem(KEY)));
    if (this.text === undefined) this.choice = INITIAL.choice;
  }

  get text() {
    return this.drafts[this.choice] ?? this.#named.get(this.choice);
  }

  get isNamed() {
    return this.#named.has(this.choice);
  }

  get isInitial() {
    return this.choice === INITIAL.choice;
  }

  update(fields) {
    Object.assign(this, fields);
    try {
      sessionStorage.setItem(KEY, JSON.stringify(this));
    } catch {
      // Storage is full. The drafts still last as long as this view.
    }
  }

  // A change to a named query starts a new draft, so nothing is ever overwritten.
  edit(text) {
    if (this.isNamed) this.add(text);
    else this.update({ drafts: { ...this.drafts, [this.choice]: text } });
  }

  add(text) {
    const choice = `Draft ${Object.keys(this.drafts).length + 1}`;
    this.update({ choice, drafts: { ...this.drafts, [choice]: text } });
  }
}
