// Routing. The URL says what is shown, so every view can be linked to and gone back to. How it is
// shown (what is unfolded or scrolled) is saved with the entry in the browser's history.

import { useLayoutEffect, useState } from "preact/hooks";
import { readHistoryEntry, writeHistoryEntry } from "./storage";

type Parameter =
  | "view"
  /** A policy's name. */
  | "pol"
  /** The number of the policy version that is open. */
  | "v"
  /** Set if the studio is open. */
  | "ps"
  /** The number of the version that the studio starts from, or the name of an example. */
  | "from"
  /** The key of the target that the studio shows. */
  | "on"
  /** Set if the studio shows that target's document. */
  | "doc"
  /** A resource's address. */
  | "res"
  /** The text in the search field. */
  | "q"
  /** A plan's key. */
  | "plan"
  /** A transaction's id. */
  | "txn";

export type Route = { [name in Parameter]?: string | undefined };

const CHANGED = "routechange";

/** Throttles URL updates, which browsers refuse if they come as fast as a held key repeats. */
const URL_THROTTLE = { writes: 2, ms: 1000 };

interface HistoryEntry {
  id: string;
  /** The URL may briefly lag behind this, so a reload starts from here. */
  route: Route;
  /** The values of `useHistoryState` and the scroll positions, by name. */
  kept: Record<string, unknown>;
}

/** The storage key for the id of this tab's most recent entry. */
const LATEST = "latest";

let entry = enter(history.state ?? (isReload() ? readHistoryEntry(LATEST) : null));
let recentWrites = 0;

function routeInUrl(): Route {
  return Object.fromEntries(new URLSearchParams(location.search));
}

function newEntry(route: Route): HistoryEntry {
  return { id: crypto.randomUUID(), route, kept: {} };
}

/**
 * Whether the page was reloaded. The entry's id may then be missing, since a browser forgets it if
 * the URL is rewritten during the reload.
 */
function isReload(): boolean {
  const [load] = performance.getEntriesByType("navigation") as PerformanceNavigationTiming[];
  return load?.type === "reload";
}

/** Restores the entry with this id, or starts a new one if the page has not been there before. */
function enter(id: unknown): HistoryEntry {
  const present = readHistoryEntry<HistoryEntry>(id) ?? newEntry(routeInUrl());
  history.replaceState(present.id, "", href(present.route));
  return present;
}

export function href(route: Route): string {
  const given = Object.entries(route).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return `/?${new URLSearchParams(given)}`;
}

function show(route: Route): void {
  entry.route = Object.fromEntries(Object.entries(route).filter(([, value]) => value));
  writeHistoryEntry(entry.id, entry);
  writeHistoryEntry(LATEST, entry.id);
  dispatchEvent(new Event(CHANGED));
}

function syncUrl(): void {
  if (href(entry.route) !== href(routeInUrl()))
    history.replaceState(entry.id, "", href(entry.route));
}

/** Navigates, and adds an entry to the history. */
export function navigate(route: Route): void {
  syncUrl();
  if (href(route) !== href(entry.route)) {
    entry = newEntry(route);
    history.pushState(entry.id, "", href(route));
  }
  show(route);
}

/** Changes a selection within the view, without adding an entry to the history. */
export function updateRoute(changes: Route): void {
  show({ ...entry.route, ...changes });
  recentWrites += 1;
  if (recentWrites <= URL_THROTTLE.writes) syncUrl();
  if (recentWrites > 1) return;
  setTimeout(() => {
    recentWrites = 0;
    syncUrl();
  }, URL_THROTTLE.ms);
}

export function getHistoryValue(name: string): unknown {
  return entry.kept[name];
}

export function setHistoryValue(name: string, value: unknown): void {
  entry.kept[name] = value;
  writeHistoryEntry(entry.id, entry);
}

export function historyEntryId(): string {
  return entry.id;
}

addEventListener("popstate", () => {
  entry = enter(history.state);
  show(entry.route);
});

export function useRoute(): Route {
  const [, setRoute] = useState(entry.route);
  useLayoutEffect(() => {
    const follow = () => setRoute(entry.route);
    addEventListener(CHANGED, follow);
    return () => removeEventListener(CHANGED, follow);
  }, []);
  return entry.route;
}

/**
 * Writes the item that was opened by default into the URL, so that a newer item does not replace
 * it.
 */
export function useDefaultInUrl(name: Parameter, open: string | undefined): void {
  useLayoutEffect(() => {
    if (open && !entry.route[name]) updateRoute({ [name]: open });
  });
}

export const to = {
  policy: (pol?: string): Route => ({ view: "policies", pol }),
  studio: (pol?: string, from?: string): Route => ({ view: "policies", pol, ps: "1", from }),
  resource: (res?: string): Route => ({ view: "resources", res }),
  plan: (plan?: string): Route => ({ view: "plans", plan }),
  picture: (plan?: string): Route => ({ view: "picture", plan }),
  transaction: (txn?: string): Route => ({ view: "log", txn }),
};
