// The targets that a rule is judged on: the state, the root's plans, and files that the user drops.

import { useLayoutEffect, useState } from "preact/hooks";
import { fetchApi, messageOf, useFetch } from "../../api/client";
import type { ListedPlan } from "../../api/types";
import { updateRoute } from "../../route";
import { readAllStored, writeStored } from "../../storage";
import { canBeApplied } from "../plans";

export const STATE = "state";

/**
 * The most stored plans to list that can no longer be applied. Every listed plan is judged at each
 * keystroke.
 */
const MAX_PAST_PLANS = 10;

export interface Notification {
  tone: "bad" | "warn" | "info";
  text: string;
}

export interface Targets {
  keys: string[];
  plans: ListedPlan[];
  /**
   * Messages about the dropped files. They stay until they are dismissed or more files are dropped.
   */
  notifications: Notification[];
  error: string | undefined;
  /** Counts the files that were added and removed. */
  changes: number;
  isDragging: boolean;
  add: (files: Iterable<File>) => void;
  remove: (plan: ListedPlan) => void;
  dismiss: () => void;
}

/**
 * Remembers the names of dropped files, to tell the user when a restart of the server has lost
 * them.
 */
function droppedNamesOf(root: string) {
  const prefix = `dropped ${root} /`;
  return {
    names: () => readAllStored(prefix).map(([, name]) => name),
    remember: (name: string) => writeStored(prefix + name, name),
    forget: (name: string) => writeStored(prefix + name, null),
  };
}

export function useTargets(root: string, shown: string | undefined): Targets {
  const [changes, setChanges] = useState(0);
  const [notifications, setNotifications] = useState<Notification[]>([]);
  const [isDragging, setDragging] = useState(false);
  const { data, error } = useFetch("plans", {}, changes);
  const all = data ?? [];
  const past = all.filter((plan) => plan.kind === "stored" && !canBeApplied(plan));
  const leftOut = new Set(past.slice(MAX_PAST_PLANS));
  const plans = all.filter((plan) => plan.key === shown || !leftOut.has(plan));
  const droppedNames = droppedNamesOf(root);
  const notify = (tone: Notification["tone"], text: string) =>
    setNotifications((old) => [...old, { tone, text }]);

  // A name is remembered only once the server lists it, so a late listing never reports a file as
  // lost.
  const [lost, setLost] = useState<string[]>([]);
  useLayoutEffect(() => {
    if (!data) return;
    const present = data.filter(({ kind }) => kind === "dropped").map(({ name }) => name);
    setLost(droppedNames.names().filter((name) => !present.includes(name)));
    present.forEach(droppedNames.remember);
  }, [data]);

  const add = async (files: Iterable<File>) => {
    setNotifications([]);
    let on: string | undefined;
    for (const body of [...files]) {
      try {
        const added = await fetchApi("studio/plan", { name: body.name }, { method: "POST", body });
        if (added.replaces) notify("info", `${body.name} replaced the earlier file of that name.`);
        on = added.key;
      } catch (failure) {
        notify("bad", messageOf(failure));
      }
    }
    setChanges((number) => number + 1);
    if (on) updateRoute({ on });
  };
  const remove = async ({ key, name }: ListedPlan) => {
    try {
      await fetchApi("studio/remove", {}, { method: "POST", body: JSON.stringify({ key }) });
      droppedNames.forget(name);
      setNotifications([]);
      if (key === shown) updateRoute({ on: undefined });
    } catch (failure) {
      notify("bad", messageOf(failure));
    }
    setChanges((number) => number + 1);
  };
  const dismiss = () => {
    lost.forEach(droppedNames.forget);
    setLost([]);
    setNotifications([]);
  };
  useLayoutEffect(() => {
    const listening = new AbortController();
    // Listens in the capture phase, or the editor would insert a file that is dropped on it as
    // text.
    const on = (name: "dragover" | "dragleave" | "drop", then: (files: FileList) => void) => {
      const listener = (event: DragEvent) => {
        if (!event.dataTransfer?.types.includes("Files")) return;
        event.preventDefault();
        event.stopPropagation();
        then(event.dataTransfer.files);
      };
      addEventListener(name, listener, { capture: true, signal: listening.signal });
    };
    on("dragover", () => setDragging(true));
    on("dragleave", () => setDragging(false));
    on("drop", (files) => {
      setDragging(false);
      add(files);
    });
    return () => listening.abort();
  }, []);

  const keys = [STATE, ...plans.map(({ key }) => key)];
  const text = `The viewer was started again, and no longer has ${lost.join(", ")}.`;
  const notices: Notification[] =
    lost.length > 0 ? [{ tone: "warn", text }, ...notifications] : notifications;
  return { keys, plans, notifications: notices, error, changes, isDragging, add, remove, dismiss };
}
