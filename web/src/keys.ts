// Keyboard shortcuts, which work everywhere except in text fields and dialogs.

import { useLayoutEffect, useRef } from "preact/hooks";

export function useKeys(actions: Record<string, () => void>): void {
  const latest = useRef(actions);
  latest.current = actions;
  useLayoutEffect(() => {
    const press = (event: KeyboardEvent) => {
      const action = latest.current[event.key];
      if (!action || event.ctrlKey || event.metaKey || event.altKey || isHandledByTarget(event))
        return;
      event.preventDefault();
      action();
    };
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  }, []);
}

/** Whether the focused element handles this key itself. */
function isHandledByTarget(event: KeyboardEvent): boolean {
  // The editor is in a shadow root, which hides it from `event.target`.
  const [target] = event.composedPath();
  if (!(target instanceof HTMLElement)) return false;
  if (event.key === "Enter" && target.closest("a, button, summary")) return true;
  return target.isContentEditable || target.closest("input, textarea, select, dialog") !== null;
}
