// The query's editor: CodeMirror, in the page's own colours.
import { acceptCompletion, autocompletion, closeCompletion } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { bracketMatching, HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { lintKeymap, setDiagnostics } from "@codemirror/lint";
import { Compartment } from "@codemirror/state";
import { EditorView, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import type { Problem, TableColumns } from "../types";
import { language } from "./completion";
import { diagnose } from "./mistakes";

const COLOURS = HighlightStyle.define([
  { tag: [tags.keyword, tags.typeName], color: "var(--link)" },
  { tag: tags.string, color: "var(--good)" },
  { tag: tags.special(tags.string), color: "var(--ink)" },
  { tag: [tags.number, tags.bool, tags.null], color: "var(--warn)" },
  { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
]);

const LOOK = EditorView.theme({
  "&": { height: "100%", minHeight: "200px", maxHeight: "60vh", borderRadius: "11px 0 0" },
  "&.cm-focused": { outline: "2px solid var(--link)", outlineOffset: "-1px" },
  ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.6" },
  ".cm-content": { padding: "14px 8px", caretColor: "var(--ink)" },
  ".cm-content:focus-visible": { outline: "none" },
  ".cm-gutters": { paddingLeft: "10px", border: "0", background: "none", color: "var(--muted)" },
  ".cm-tooltip, .cm-panels": {
    border: "1px solid var(--edge)",
    borderRadius: "7px",
    background: "var(--card)",
    color: "var(--ink)",
  },
  ".cm-tooltip.cm-tooltip-autocomplete > ul": { maxHeight: "16em", fontFamily: "var(--mono)" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li": { padding: "4px 10px" },
  ".cm-tooltip-autocomplete ul li[aria-selected]": {
    background: "var(--link)",
    color: "var(--card)",
  },
  ".cm-diagnostic": { padding: "8px 12px", fontFamily: "var(--sans)" },
  ".cm-diagnosticAction": { height: "24px" },
  ".cm-lintRange-error": { backgroundColor: "color-mix(in srgb, var(--bad) 14%, transparent)" },
});

export interface Listeners {
  run: () => void;
  changed: (sql: string) => void;
  left: () => void;
}

export class Editor {
  private readonly view: EditorView;
  private readonly names = new Compartment();

  constructor(parent: Element, { run, changed, left }: Listeners) {
    const runAndStop = () => {
      closeCompletion(this.view);
      run();
      return true;
    };
    this.view = new EditorView({
      parent,
      extensions: [
        keymap.of([
          { key: "Ctrl-Enter", run: runAndStop },
          { key: "Mod-Enter", run: runAndStop },
          { key: "Tab", run: acceptCompletion },
          ...defaultKeymap,
          ...historyKeymap,
          ...lintKeymap,
        ]),
        this.names.of(language([])),
        autocompletion({ icons: false }),
        history(),
        lineNumbers(),
        bracketMatching(),
        syntaxHighlighting(COLOURS),
        LOOK,
        EditorView.lineWrapping,
        EditorView.contentAttributes.of({ "aria-label": "Query" }),
        EditorView.domEventHandlers({ blur: left }),
        EditorView.updateListener.of((update) => update.docChanged && changed(this.text)),
      ],
    });
  }

  get text(): string {
    return this.view.state.doc.toString();
  }

  set text(insert: string) {
    this.view.dispatch({ changes: { from: 0, to: this.view.state.doc.length, insert } });
    this.mark(undefined);
  }

  insert(text: string) {
    this.view.dispatch(this.view.state.replaceSelection(text));
    this.view.focus();
  }

  complete(tables: TableColumns[]) {
    this.view.dispatch({ effects: this.names.reconfigure(language(tables)) });
  }

  mark(problem: Problem | undefined) {
    const { state } = this.view;
    this.view.dispatch(setDiagnostics(state, problem ? diagnose(state, problem) : []));
  }

  destroy() {
    this.view.destroy();
  }
}
