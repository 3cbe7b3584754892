// Completes names from the shape of the plan, the providers' schemas, Kubernetes' kinds, the
// standard library and the pack.

import type { Completion, CompletionSource } from "@codemirror/autocomplete";
import { fetchApi } from "../api/client";
import type { CompletionNames, Shape } from "../api/types";
import { type Edit, withEdit } from "./accept";
import { type Context, contextAfter, ELEMENT, type Path, type Scope, scopesOf } from "./context";
import { addDeclaration, addImport, declaredAt, headerOf, nameOf } from "./declarations";

/** The keys whose shape depends on the resource's type. */
const VALUE_KEYS = ["before", "after", "values"];
/** If no guard names a type, attributes are offered from at most this many of the types in use. */
const MAX_TYPES = 12;
const WORDS = "if for in let import true false null _ string bytes int float number bool".split(
  " ",
);

export function completion(names: CompletionNames): CompletionSource {
  const schemas = new Map<string, Promise<Shape[]>>();
  const schemaOf = (name: string) => {
    const schema = schemas.get(name) ?? fetchApi("studio/type", { name }).catch(() => []);
    schemas.set(name, schema);
    return schema;
  };
  return async ({ state, pos, explicit }) => {
    const before = state.sliceDoc(0, pos);
    const line = state.sliceDoc(state.doc.lineAt(pos).from, pos);
    const code = line.replace(/"(?:[^"\\]|\\.)*"/g, "''");
    if (/^[^"]*\/\//.test(code)) return null;
    // Inside a string, but not inside its interpolation.
    const quoted = /\\\([^)]*$/.test(code) ? undefined : code.match(/"([^"]*)$/)?.[1];
    const word = quoted ?? line.match(/[\w$#]*$/)?.[0] ?? "";
    if (quoted === undefined && /^\d/.test(word)) return null;
    const textBefore = before.slice(0, pos - word.length);
    const context = contextAfter(quoted === undefined ? textBefore : textBefore.slice(0, -1));
    const completer = new Completer(names, context, schemaOf, textBefore, state.sliceDoc(pos));
    const options = await (quoted === undefined
      ? completer.names(explicit || word !== "")
      : completer.strings());
    return { from: textBefore.length, options, validFor: /^[\w$#/-]*$/ };
  };
}

class Completer {
  private readonly scopes: Scope[];
  /** The rule without the word that is being completed. */
  private readonly text: string;
  private readonly imports: Map<string, string>;

  constructor(
    private readonly known: CompletionNames,
    private readonly context: Context,
    private readonly schemaOf: (type: string) => Promise<Shape[]>,
    private readonly textBefore: string,
    private readonly rest: string,
  ) {
    this.scopes = scopesOf(context);
    this.text = textBefore + rest;
    this.imports = headerOf(this.text).imports;
  }

  /** The completions inside a string literal. */
  async strings(): Promise<Completion[]> {
    const { textBefore } = this;
    const offer = (labels: string[], boost = 0) => labels.map((label) => ({ label, boost }));
    if (/\bimport\s*(\([^)]*|\w+\s+)?"$/.test(textBefore)) return offer(this.importPaths());
    const compared = textBefore.match(/([\w.]+)\s*[=!]=\s*"$/)?.[1]?.split(".");
    const path = compared ? (await this.resolve(compared))?.path : this.here();
    if ((path?.length === 3 && path[2] === "type") || path?.[0] === "#types") {
      const inUse = this.known.types_in_use;
      return [...offer(inUse, 1), ...offer(this.known.types.filter((it) => !inUse.includes(it)))];
    }
    return distinct(offer((await this.shapesAt(path)).flatMap(({ values }) => values ?? [])));
  }

  async names(isWanted: boolean): Promise<Completion[]> {
    const selected = this.textBefore.match(/((?:[\w$#]+(?:\[[^\]]*\])*\.)+)$/)?.[1];
    if (selected) return this.members(selected.replace(/\[[^\]]*\]/g, `.${ELEMENT}`).split("."));
    if (!isWanted) return [];
    const words = WORDS.map((label) => ({ label, type: "keyword", boost: -2 }));
    const functions = (this.known.library[""] ?? []).map((label) => ({ label, boost: -1 }));
    const startsField = this.context.rest.every(({ text }) => text === "...");
    const fields = startsField ? await this.labels() : [];
    const inScope = fields.length > 0 ? [...fields, ...this.declared()] : await this.visible();
    // Packages rank last, so that `str` completes to `string` before `strings`.
    const packages = this.packages().map(([label, path]) =>
      withEdit({ label, detail: "package", boost: -20 }, this.importOf(label, path)),
    );
    return distinct([...inScope, ...functions, ...words, ...packages]);
  }

  private here(): Path {
    return [...(this.context.scopes.at(-1)?.path ?? []), ...this.context.labels];
  }

  private importPaths(): string[] {
    return Object.keys({ ...this.known.library, ...this.known.packages }).filter(Boolean);
  }

  /**
   * The name and path of each package: the imported ones first, then those that could be imported.
   */
  private packages(): [string, string][] {
    const imported = new Set(this.imports.values());
    const others = this.importPaths().filter((path) => !imported.has(path));
    return [...this.imports, ...others.map((path): [string, string] => [nameOf(path), path])];
  }

  private pathOf(name: string | undefined): string {
    return this.packages().find(([known]) => known === name)?.[1] ?? "";
  }

  private importOf(name: string, path: string): Edit | undefined {
    return this.imports.has(name) ? undefined : (state) => addImport(state, path);
  }

  /**
   * The labels that are valid here. A string or bool key of a change completes to its whole
   * declaration.
   */
  private async labels(): Promise<Completion[]> {
    const [path, { labels, scopes }] = [this.here(), this.context];
    const [from, definition = ""] = scopes.at(-1)?.extends ?? [];
    const rule = this.known.packages[this.pathOf(from)]?.fields?.[definition];
    const parameters = rule && labels.length === 0 ? fieldsOf([rule]) : [];
    const isWhole = path.length === 2 && labels.length === 0 && !/^[?!]?\s*:/.test(this.rest);
    const keys = fieldsOf(await this.shapesAt(path)).map(([label, shape]) => {
      const { type, declaration } = shape;
      const isPlain = isWhole && declaration && (type === "string" || type === "bool");
      return { ...optionOf([label, shape]), ...(isPlain && { apply: declaration }) };
    });
    return [...parameters.map(optionOf), ...keys];
  }

  private async members(selector: Path): Promise<Completion[]> {
    const [head = ""] = selector;
    const found = this.imports.has(head) ? undefined : await this.resolve(selector.slice(0, -1));
    if (found) {
      const fields = fieldsOf(await this.shapesAt(found.path));
      return distinct(fields.map((field) => withEdit(optionOf(field), found.edit)));
    }
    const path = this.pathOf(head);
    if (!path || selector.length > 2) return [];
    const functions = (this.known.library[path] ?? []).map((label) => ({ label }));
    const definitions = Object.entries(this.known.packages[path]?.fields ?? {}).map(optionOf);
    return [...functions, ...definitions].map((it) => withEdit(it, this.importOf(head, path)));
  }

  private namesIn({ start, bound }: Scope): string[] {
    return [...bound.keys(), ...(start === undefined ? [] : declaredAt(this.text, start))];
  }

  private declared(): Completion[] {
    return this.scopes.flatMap((scope) => this.namesIn(scope)).map((label) => ({ label }));
  }

  private async visible(): Promise<Completion[]> {
    const found: Completion[] = [];
    for (const scope of this.scopes.toReversed()) {
      if (scope.start === undefined) continue;
      const declare = this.declarationEditsFor(scope);
      const fields = fieldsOf(await this.shapesAt(scope.path));
      found.push(...fields.map((field) => withEdit(optionOf(field), declare(field))));
    }
    return [...found, ...this.declared()];
  }

  /**
   * Returns a function that gives the edit to declare a field in this scope, unless it is declared
   * already. Inside the body of a guard, the declaration goes into the struct around the guard.
   */
  private declarationEditsFor({ path }: Scope): (field: Field) => Edit | undefined {
    const same = this.scopes.filter((scope) => scope.path.join() === path.join());
    const start = same.find((scope) => scope.start !== undefined)?.start;
    const declared = new Set(same.flatMap((scope) => this.namesIn(scope)));
    return ([label, { declaration = `${label}: _` }]) =>
      start === undefined || declared.has(label)
        ? undefined
        : (state) => addDeclaration(state, start, declaration);
  }

  /**
   * Resolves a reference to a path in the document, from the innermost scope outwards, as CUE does.
   * The edit declares the reference's first name, if nothing does yet.
   */
  private async resolve(
    reference: Path,
    scopes = this.scopes,
    hops = 8,
  ): Promise<{ path: Path; edit: Edit | undefined } | undefined> {
    const [head = "", ...tail] = reference;
    for (const [depth, scope] of [...scopes.entries()].reverse()) {
      const source = scope.bound.get(head);
      if (source && hops > 0) {
        return this.resolve([...source, ...tail], scopes.slice(0, depth + 1), hops - 1);
      }
      const field = fieldsOf(await this.shapesAt(scope.path)).find(([label]) => label === head);
      if (field && scope.start !== undefined) {
        return {
          path: [...scope.path, ...reference],
          edit: this.declarationEditsFor(scope)(field),
        };
      }
    }
    return undefined;
  }

  private async shapesAt(path: Path | undefined): Promise<Shape[]> {
    let shapes = path ? [this.known.plan] : [];
    for (const [depth, step] of (path ?? []).entries()) {
      shapes = shapes.flatMap(({ fields, element }) => fields?.[step] ?? element ?? []);
      if (depth === 2 && shapes.length > 0 && VALUE_KEYS.includes(step)) {
        const narrowed = this.scopes.findLast(({ types }) => types.length > 0)?.types;
        const types = narrowed ?? this.known.types_in_use.slice(0, MAX_TYPES);
        shapes = (await Promise.all(types.map(this.schemaOf))).flat();
      }
    }
    return shapes;
  }
}

type Field = [label: string, shape: Shape];

function fieldsOf(shapes: Shape[]): Field[] {
  return shapes.flatMap(({ fields }) => Object.entries(fields ?? {}));
}

function optionOf([label, { type, doc }]: Field): Completion {
  return { label, detail: type, ...(doc && { info: plain(doc) }) };
}

/** Strips links and backticks, since providers describe their attributes in Markdown. */
function plain(description: string): string {
  return description.replace(/\[([^\]]*)\]\([^)]*\)|`/g, "$1").replace(/\s+/g, " ");
}

function distinct(options: Completion[]): Completion[] {
  return [...new Map(options.toReversed().map((option) => [option.label, option])).values()];
}
