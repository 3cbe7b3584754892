// Keeps the drafts of rules in `localStorage`. All tabs of the browser show the same draft, so that
// none can overwrite it with an older one.

import { useLayoutEffect, useState } from "preact/hooks";
import type { Terms } from "../../api/types";
import { href, type Route } from "../../route";
import { readAllStored, writeStored } from "../../storage";

export interface Rule {
  text: string;
  terms: Terms;
}

export interface Draft extends Rule {
  /** The route of the rule that the draft started from. */
  route: Route;
  /** That rule as it was when the edits began. */
  base: Rule;
  description: string;
  /** Set for a draft that an earlier release stored, which has only its text. */
  isTextOnly?: boolean;
}

export const DEFAULT_TERMS: Terms = { level: "deny", on_unknown: "refuse", waivers: [] };

const CHANGED = "draftchange";

/** The drafts that could not be stored. They last until the page is closed. */
const unsaved = new Map<string, Draft>();

export function isSame(one: Rule, other: Rule): boolean {
  const words = ({ text, terms: { level, on_unknown, waivers } }: Rule) =>
    JSON.stringify([text, level, on_unknown, waivers.map((it) => [it.addr, it.until, it.reason])]);
  return words(one) === words(other);
}

function parsed(route: Route, kept: string): Draft {
  try {
    const { text, terms, base, description } = JSON.parse(kept).draft;
    if (typeof text === "string" && base.terms.waivers) {
      return { route, text, terms, base, description };
    }
  } catch {}
  const terms = DEFAULT_TERMS;
  return { route, text: kept, terms, base: { text: "", terms }, description: "", isTextOnly: true };
}

export interface Drafts {
  all: Draft[];
  at: (route: Route) => Draft | undefined;
  /** Saves a draft, or discards it if it is `null`. */
  put: (route: Route, draft: Draft | null) => void;
  isSaved: (route: Route) => boolean;
}

export function useDrafts(root: string): Drafts {
  const [, setChanges] = useState(0);
  useLayoutEffect(() => {
    const listening = new AbortController();
    for (const name of [CHANGED, "storage", "pageshow"]) {
      addEventListener(name, () => setChanges((it) => it + 1), { signal: listening.signal });
    }
    return () => listening.abort();
  }, []);
  const prefix = `draft ${root} /?`;
  const keyOf = (route: Route) => `draft ${root} ${href(route)}`;
  const drafts = new Map<string, Draft>();
  for (const [key, kept] of readAllStored(prefix)) {
    drafts.set(
      key,
      parsed(Object.fromEntries(new URLSearchParams(key.slice(prefix.length))), kept),
    );
  }
  for (const [key, draft] of unsaved) drafts.set(key, draft);
  return {
    all: [...drafts.values()],
    at: (route) => drafts.get(keyOf(route)),
    put: (route, draft) => {
      const key = keyOf(route);
      unsaved.delete(key);
      if (!writeStored(key, draft && JSON.stringify({ draft })) && draft) unsaved.set(key, draft);
      dispatchEvent(new Event(CHANGED));
    },
    isSaved: (route) => !unsaved.has(keyOf(route)),
  };
}
