// The SPARQL editor: CodeMirror, with completion of the workspace's terms and marks on wrong words.

import { styleNonce } from "../dom.js";
import * as cm from "../vendor/codemirror.js";

export class Editor {
  #view;
  #extensions;

  // `words` has the keywords, terms and fragments to complete.
  constructor(parent, words, { onEdit, onRun }) {
    const run = () => {
      onRun();
      return true;
    };
    this.#extensions = [
      cm.EditorView.cspNonce.of(styleNonce()),
      cm.EditorView.contentAttributes.of({ "aria-label": "SPARQL" }),
      cm.EditorView.updateListener.of((update) => update.docChanged && onEdit(this.text)),
      cm.EditorView.domEventHandlers({ beforeinput: typeOverSelection }),
      cm.keymap.of([{ key: "Ctrl-Enter", run }, { key: "Mod-Enter", run }, ...cm.defaultKeymap, ...cm.historyKeymap]),
      cm.StreamLanguage.define(cm.sparql),
      cm.syntaxHighlighting(cm.classHighlighter),
      cm.autocompletion({ override: [(context) => completions(context, words)], icons: false }),
      cm.bracketMatching(),
      cm.highlightSpecialChars(),
      cm.history(),
      cm.lineNumbers(),
    ];
    this.#view = new cm.EditorView({ parent, extensions: this.#extensions });
  }

  get text() {
    return this.#view.state.doc.toString();
  }

  // Shows another query, with an undo history of its own.
  open(text) {
    this.#view.setState(cm.EditorState.create({ doc: text, extensions: this.#extensions }));
  }

  // `marks` have from, to and message. The first is scrolled into view, and the caret goes to an error.
  mark(marks, severity) {
    const diagnostics = marks.map((mark) => ({ ...mark, severity }));
    this.#view.dispatch(cm.setDiagnostics(this.#view.state, diagnostics));
    if (!marks.length) return;
    this.#view.dispatch({ effects: cm.EditorView.scrollIntoView(marks[0].from, { yMargin: 48, xMargin: 96 }) });
    if (severity !== "error") return;
    this.#view.dispatch({ selection: { anchor: marks[0].to } });
    this.focus();
  }

  focus() {
    this.#view.focus();
  }

  destroy() {
    this.#view.destroy();
  }
}

// Left to itself, Chromium copies the replaced text's colour into a style attribute, which the security policy refuses.
function typeOverSelection({ inputType, data }, view) {
  if (inputType !== "insertText" || !data || view.state.selection.main.empty) return false;
  view.dispatch(view.state.replaceSelection(data), { scrollIntoView: true, userEvent: "input.type" });
  return true;
}

// While typing, only fragments and prefixed names are offered, so that Enter after a keyword starts a new line.
function completions(context, { keywords, terms, fragments }) {
  const offer = (from, labels) => ({ from, options: labels.map((label) => ({ label })) });
  const include = context.matchBefore(/#include +[\w-]*/);
  if (include) {
    const options = Object.entries(fragments).map(([label, info]) => ({ label, info }));
    return { from: include.from + include.text.lastIndexOf(" ") + 1, options };
  }
  const term = context.matchBefore(/\w+:[\w-]*/);
  if (term) {
    const prefix = term.text.slice(0, term.text.indexOf(":") + 1);
    const sameNamespace = terms.filter((name) => name.startsWith(prefix));
    return terms.includes(term.text) && !context.explicit ? null : offer(term.from, sameNamespace);
  }
  if (!context.explicit) return null;
  const variables = new Set(context.state.doc.toString().match(/\?\w+/g));
  return offer(context.matchBefore(/\??\w*/).from, [...variables, ...keywords, ...terms]);
}
